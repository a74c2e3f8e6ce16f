"""The door to the page, which takes a second to import. A run that is read back never opens it."""

from pathlib import Path

lazy from gbs_runner.pipeline.evaluate import Evaluated
lazy from gbs_runner.pipeline.result import Result
lazy from gbs_runner.report.page import write_page
lazy from gbs_runner.report.page_data import page_data


def write_report(result: Result, evaluated: Evaluated, folder: Path) -> None:
    write_page(page_data(result, evaluated), folder)
