"""Commands that plan and steer an experiment's jobs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from gbs_runner.cli.common import BARS, JOBS, AsJson, ConfigFile, JobsDir, Overrides, PayAgain, emit, experiment
lazy from gbs_runner.lab import control
lazy from gbs_runner.pipeline.gate import Consent
lazy from gbs_runner.pipeline.plan import PlanSummary
lazy from gbs_runner.pipeline.plan import plan as make_plan
lazy from gbs_runner.pipeline.sources import Queued
lazy from gbs_runner.pipeline.study import Study
lazy from gbs_runner.queue.overview import History, Overview, history, overview
lazy from gbs_runner.queue.store import Store
lazy from gbs_runner.queue.task import SIMULATOR, State
lazy from gbs_runner.report.terminal import say, show_excluded, show_notes, show_table
lazy from gbs_runner.text import duration_text, size_text

Batches = Annotated[list[int] | None, typer.Option("--batch", help="Only this batch, by its number in `status`.")]
_REASONS_SHOWN = 12


@contextmanager
def sampling(
    config: Path, jobs_dir: Path, overrides: list[str] | None, *, parallel: bool = False, pay_again: bool = False
) -> Iterator[tuple[Study, Queued]]:
    """An experiment and its queue, for commands that score nothing."""
    with experiment(config, jobs_dir, overrides, folds=False, parallel=parallel) as (study, store, executor):
        yield study, Queued(store, executor, BARS, Consent(pay_again=pay_again))


def plan(config: ConfigFile, jobs_dir: JobsDir = JOBS, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Show what fits, and the jobs, shots, time, memory and disk of a run. Submits nothing."""
    with experiment(config, jobs_dir, overrides, parallel=False) as (study, store, executor):
        summary = make_plan(study, store, executor=executor, progress=BARS).summary()
    emit(summary, as_json, _show_plan)


def _show_plan(plan: PlanSummary) -> None:
    say(f"{plan.fit:,} of {plan.graphs:,} graphs fit {plan.device}", "bold")
    show_excluded(plan.excluded)
    by_reason = defaultdict(list)
    for misfit in plan.misfits:
        by_reason[misfit.reason].append(misfit.graph[:40])
    for reason, names in list(by_reason.items())[:_REASONS_SHOWN]:
        say(f"  Graph {', '.join(names[:3])}{f' and {len(names) - 3:,} more' if len(names) > 3 else ''}: {reason}")
    if len(by_reason) > _REASONS_SHOWN:
        say(f"  and {len(by_reason) - _REASONS_SHOWN:,} more reasons, which --json lists")
    if plan.misfits:
        say("A run is refused until every graph fits.", "red")
    else:
        points = f" over {plan.points:,} points" if plan.points > 1 else ""
        shots = f"{plan.shots_per_graph:,} a graph; {plan.new_shots:,} new in {plan.jobs:,} jobs{points}"
        paid = f", of which {plan.paid_shots:,} shots are to be bought" if plan.paid_shots else ""
        say(
            f"Shots: {shots}{paid}" if plan.shots_per_graph or plan.new_shots else "Shots: none, the features are exact"
        )
        device = f" ({duration_text(plan.device_seconds)} of pulses, and the device's queue)"
        say(f"Time: about {duration_text(plan.seconds)}{device if plan.source != SIMULATOR and plan.jobs else ''}")
        say(f"Memory: about {size_text(plan.memory)}")
        say(f"Disk: about {size_text(plan.disk)}")
    for obstacle in plan.obstacles:
        say(obstacle, "red")
    show_notes(plan.notes)


def submit(
    config: ConfigFile,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay_again: PayAgain = False,
) -> None:
    """Queue the missing shots, send the first jobs, and return at once."""
    with sampling(config, jobs_dir, overrides, pay_again=pay_again) as opened:
        result = control.submit(*opened)
    emit(result, as_json, _show_status)


def status(
    config: Annotated[Path | None, typer.Argument(help="An experiment file. By default the whole store.")] = None,
    batch: Annotated[int | None, typer.Option(help="Show every attempt at this batch.")] = None,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Show where the batches stand, and which need you."""
    if config is not None and batch is None:
        with sampling(config, jobs_dir, overrides) as opened:
            result = control.status(*opened)
        return emit(result, as_json, _show_status)
    with Store.existing(jobs_dir) as store:
        found = overview(store) if batch is None else history(store, batch)
    return emit(found, as_json, _show_history) if isinstance(found, History) else emit(found, as_json, _show_store)


def collect(
    config: ConfigFile,
    wait: Annotated[bool, typer.Option(help="Wait for every job, or take only what is ready.")] = True,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Fetch finished jobs, and send the queued ones. Exits with 1 while shots are missing."""
    with sampling(config, jobs_dir, overrides, parallel=True) as opened:
        result = control.collect(*opened, wait=wait)
    emit(result, as_json, _show_status)
    raise typer.Exit(int(result.missing_shots > 0))


def retry(
    config: ConfigFile,
    held: Annotated[
        bool, typer.Option("--held", help="Release held batches too. Their job may then run twice.")
    ] = False,
    pay_again: Annotated[
        bool, typer.Option("--pay-again", help="Queue again the paid batches whose results still cannot be fetched.")
    ] = False,
    batches: Batches = None,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Queue failed and cancelled batches again, and repeat failed downloads."""
    with sampling(config, jobs_dir, overrides, pay_again=pay_again) as opened:
        result = control.retry(*opened, held=held, only=batches or ())
    emit(result, as_json, _show_status)


def cancel(
    config: ConfigFile,
    batches: Batches = None,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Cancel the experiment's unfinished jobs. Ctrl-C never does."""
    with sampling(config, jobs_dir, overrides) as opened:
        result = control.cancel(*opened, only=batches or ())
    emit(result, as_json, _show_status)


def _show_history(found: History) -> None:
    rows = ([attempt.time, attempt.step, attempt.outcome, attempt.detail] for attempt in found.history)
    show_table(["time (UTC)", "step", "outcome", "detail"], rows, left=4)


def _show_status(status: control.Status) -> None:
    _show_store(status, f" on {status.device}", status.missing_shots)


def _show_store(store: Overview, device: str = "", missing: int = 0) -> None:
    say(
        f"{store.tasks:,} tasks{device}: {store.shots:,} shots stored{f', {missing:,} missing' * bool(missing)}", "bold"
    )
    if store.groups:
        rows = (
            [own.experiment, own.source, own.state, own.batches, own.shots, size_text(own.bytes)]
            for own in store.groups
        )
        show_table(["experiment", "source", "state", "batches", "shots", "size"], rows, left=3)
    for problem in store.problems:
        say(f"Batch {problem.batch} of graph {problem.graph[:40]} is {problem.state}: {problem.error}")
    states = store.batches.keys()
    if State.HELD in states:
        say("If the device has no such jobs, release the held batches with: gbs-runner retry CONFIG --held")
    if State.UNFETCHED in states:
        say("Unfetched batches are paid for. If their results are lost for good: gbs-runner retry CONFIG --pay-again")
    if states & {State.FAILED, State.CANCELLED}:
        say("Queue failed and cancelled batches again with: gbs-runner retry CONFIG")
    if states & {State.QUEUED, State.SENDING, State.SUBMITTED, State.UNFETCHED}:
        say("Go on with: gbs-runner collect CONFIG")
    elif missing and states <= {State.DONE}:
        say("Nothing is queued. Start with: gbs-runner submit CONFIG")
    show_notes(store.notes)
