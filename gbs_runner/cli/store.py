"""Commands about the machine: its devices, and the store's disk space."""

from typing import Annotated, Any

import typer

from gbs_runner.cli.common import JOBS, AsJson, JobsDir, emit


def devices(as_json: AsJson = False) -> None:
    """List the devices, and ask the Xanadu server in the environment for its targets."""
    from gbs_runner.devices.device import DeviceError
    from gbs_runner.devices.targets import TARGETS
    from gbs_runner.devices.xanadu import XanaduDevice
    from gbs_runner.report.terminal import show_notes, show_table

    rows = [
        {"kind": "gaussian", "target": None, "status": "ready", "source": "simulator"},
        {"kind": "strawberryfields", "target": None, "status": "ready", "source": "simulator"},
        {"kind": "imported", "target": None, "status": "ready", "source": "imported"},
    ]
    notes = []
    try:
        found = XanaduDevice(timeout=10).targets().items()
        served = [(target, status, XanaduDevice(target, timeout=10).profile().source) for target, status in found]
    except DeviceError as error:
        served, notes = [(target, "not reached", "unknown") for target in TARGETS], [str(error)]
    rows += [
        {"kind": "xanadu", "target": target, "status": status, "source": source} for target, status, source in served
    ]

    def show(_: object) -> None:
        show_table(list(rows[0]), ([cell or "" for cell in row.values()] for row in rows), left=4)
        show_notes(notes)

    emit({"devices": rows, "notes": notes}, as_json, show)


def clean(
    simulated: Annotated[bool, typer.Option("--simulated", help="Delete all simulated samples.")] = False,
    experiment: Annotated[list[str] | None, typer.Option(help="Delete this experiment's simulated samples.")] = None,
    hardware: Annotated[
        list[str] | None,
        typer.Option(help="Delete this experiment's hardware, emulator and imported samples, for good."),
    ] = None,
    runs: Annotated[bool, typer.Option("--runs", help="Delete saved results, models and reports.")] = False,
    jobs_dir: JobsDir = JOBS,
    as_json: AsJson = False,
) -> None:
    """Show the store's disk use, and free what you name."""
    from gbs_runner.queue import cleaning
    from gbs_runner.queue.store import Store

    with Store.existing(jobs_dir) as store:
        freed = None
        if simulated or experiment or hardware or runs:
            freed = cleaning.clean(
                store, simulated=simulated, experiments=experiment or (), paid=hardware or (), runs=runs
            )
        emit(cleaning.usage(store) | {"freed_bytes": freed}, as_json, _show_usage)


def _show_usage(usage: dict[str, Any]) -> None:
    from gbs_runner.report.terminal import say, show_table
    from gbs_runner.text import size_text

    rows = [[own["experiment"], own["source"], own["graphs"], size_text(own["bytes"])] for own in usage["samples"]]
    show_table(
        ["experiment", "source", "tasks", "size"], [*rows, ["saved runs", "", "", size_text(usage["runs_bytes"])]], 2
    )
    if usage["freed_bytes"] is None:
        say("Nothing was deleted. --simulated frees the samples that can be drawn again; --help has the rest.")
    else:
        say(f"Freed {size_text(usage['freed_bytes'])}.")
