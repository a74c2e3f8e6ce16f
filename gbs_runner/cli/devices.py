"""`gbs-runner devices`: what came of trying each kind of device."""

from gbs_runner.cli.common import AsJson, emit
lazy from gbs_runner.devices.trials import Survey, survey
lazy from gbs_runner.report.terminal import show_notes, show_table

_COLUMNS = ("kind", "target", "status", "source", "tried")


def devices(as_json: AsJson = False) -> None:
    """Try each kind of device, and ask the Xanadu server in the environment for its targets. No job is submitted."""
    emit(survey(), as_json, _show)


def _show(found: Survey) -> None:
    rows = ([getattr(trial, column) or "" for column in _COLUMNS] for trial in found.devices)
    show_table(_COLUMNS, rows, left=len(_COLUMNS))
    show_notes(found.notes)
