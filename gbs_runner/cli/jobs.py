"""Commands that plan and steer an experiment's jobs."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from gbs_runner.cli.common import JOBS, AsJson, ConfigFile, JobsDir, Overrides, PayAgain, emit, experiment

Batches = Annotated[list[int] | None, typer.Option("--batch", help="Only this batch, by its number in `status`.")]
_REASONS_SHOWN = 12


def plan(config: ConfigFile, jobs_dir: JobsDir = JOBS, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Show what fits, and the jobs, shots, time, memory and disk of a run. Submits nothing."""
    with experiment(config, jobs_dir, overrides) as opened:
        from gbs_runner.experiment.plan import plan as make_plan

        emit(make_plan(*opened), as_json, _show_plan)


def _show_plan(plan: dict[str, Any]) -> None:
    from gbs_runner.report.terminal import say, show_excluded, show_notes
    from gbs_runner.text import duration_text, size_text

    say(f"{plan['fit']:,} of {plan['graphs']:,} graphs fit {plan['device']}", "bold")
    show_excluded(plan["excluded"])
    by_reason = defaultdict(list)
    for misfit in plan["misfits"]:
        by_reason[misfit["reason"]].append(misfit["graph"][:40])
    for reason, names in list(by_reason.items())[:_REASONS_SHOWN]:
        say(f"  Graph {', '.join(names[:3])}{f' and {len(names) - 3:,} more' if len(names) > 3 else ''}: {reason}")
    if len(by_reason) > _REASONS_SHOWN:
        say(f"  and {len(by_reason) - _REASONS_SHOWN:,} more reasons, which --json lists")
    if plan["misfits"]:
        say("A run is refused until every graph fits.", "red")
    else:
        points = f" over {plan['points']:,} points" if plan["points"] > 1 else ""
        say(f"Shots: {plan['shots_per_graph']:,} a graph; {plan['new_shots']:,} new in {plan['jobs']:,} jobs{points}")
        device = f" ({duration_text(plan['device_seconds'])} of pulses, and the device's queue)"
        say(f"Time: about {duration_text(plan['seconds'])}{device if plan['source'] != 'simulator' else ''}")
        say(f"Memory: about {size_text(plan['memory'])}")
        say(f"Disk: about {size_text(plan['disk'])}")
    for obstacle in plan["obstacles"]:
        say(obstacle, "red")
    show_notes(plan["notes"])


def submit(
    config: ConfigFile,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay_again: PayAgain = False,
) -> None:
    """Queue the missing shots, send the first jobs, and return at once."""
    with experiment(config, jobs_dir, overrides, pay_again=pay_again, parallel=False) as opened:
        from gbs_runner.experiment import control

        emit(control.submit(*opened), as_json, _show_status)


def status(
    config: Annotated[Path | None, typer.Argument(help="An experiment file. By default the whole store.")] = None,
    batch: Annotated[int | None, typer.Option(help="Show every attempt at this batch.")] = None,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Show where the batches stand, and which need you."""
    if config is not None and batch is None:
        with experiment(config, jobs_dir, overrides, parallel=False) as opened:
            from gbs_runner.experiment import control

            return emit(control.status(*opened), as_json, _show_status)

    from gbs_runner.queue import overview
    from gbs_runner.queue.database import Database
    from gbs_runner.report.terminal import show_table

    with Database.existing(jobs_dir) as store:
        if batch is None:
            return emit(overview.overview(store), as_json, _show_status)
        attempts = overview.history(store, batch)
    head = ["time (UTC)", "step", "outcome", "detail"]
    return emit({"history": attempts}, as_json, lambda _: show_table(head, (list(own.values()) for own in attempts), 4))


def collect(
    config: ConfigFile,
    wait: Annotated[bool, typer.Option(help="Wait for every job, or take only what is ready.")] = True,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Fetch finished jobs, and send the queued ones. Exits with 1 while shots are missing."""
    with experiment(config, jobs_dir, overrides) as opened:
        from gbs_runner.experiment import control

        result = control.collect(*opened, wait=wait)
    emit(result, as_json, _show_status)
    raise typer.Exit(int(result["missing_shots"] > 0))


def retry(
    config: ConfigFile,
    held: Annotated[
        bool, typer.Option("--held", help="Release held batches too. Their job may then run twice.")
    ] = False,
    batches: Batches = None,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Queue failed and cancelled batches again."""
    with experiment(config, jobs_dir, overrides, parallel=False) as opened:
        from gbs_runner.experiment import control

        emit(control.retry(*opened, held=held, only=batches or ()), as_json, _show_status)


def cancel(
    config: ConfigFile,
    batches: Batches = None,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Cancel the experiment's unfinished jobs. Ctrl-C never does."""
    with experiment(config, jobs_dir, overrides, parallel=False) as opened:
        from gbs_runner.experiment import control

        emit(control.cancel(*opened, only=batches or ()), as_json, _show_status)


def _show_status(status: dict[str, Any]) -> None:
    from gbs_runner.report.terminal import say, show_notes, show_table
    from gbs_runner.text import size_text

    device = f" on {status['device']}" if "device" in status else ""
    missing = f", {status['missing_shots']:,} missing" if status.get("missing_shots") else ""
    say(f"{status['tasks']:,} tasks{device}: {status['shots']:,} shots stored{missing}", "bold")
    if groups := status["groups"]:
        rows = ([*list(group.values())[:-1], size_text(group["bytes"])] for group in groups)
        show_table(["experiment", "source", "state", "batches", "shots", "size"], rows, left=3)
    for problem in status["problems"]:
        say(f"Batch {problem['batch']} of graph {problem['graph'][:40]} is {problem['state']}: {problem['error']}")
    states = status["batches"].keys()
    if "held" in states:
        say("If the device has no such jobs, release the held batches with: gbs-runner retry CONFIG --held")
    if states & {"failed", "cancelled"}:
        say("Queue failed and cancelled batches again with: gbs-runner retry CONFIG")
    if states & {"queued", "sending", "submitted"}:
        say("Go on with: gbs-runner collect CONFIG")
    elif not states and status.get("missing_shots"):
        say("Nothing is queued. Start with: gbs-runner submit CONFIG")
    show_notes(status.get("notes", ()))
