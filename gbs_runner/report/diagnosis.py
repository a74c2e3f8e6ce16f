"""A diagnosis as files: one HTML page that needs no network and no script, and the fitted `device` block."""

from pathlib import Path

import yaml

from gbs_runner.files import require_replaceable, write_file
from gbs_runner.lab.diagnosis.records import Diagnosis, ExperimentDiagnosis, Judgement
lazy from gbs_runner.report.diagnosis_plots import draw_diagnosis
lazy from gbs_runner.report.page import templates

_PAGE, _DEVICE = ("diagnosis.html", "a diagnosis"), ("device.yaml", "a fitted device")
_GRAPHS_SHOWN = 20


def device_yaml(result: Judgement) -> str:
    return yaml.safe_dump(
        {"device": result.fitted_device.model_dump(exclude_none=True)}, sort_keys=False, default_flow_style=None
    )


def require_writable(folder: Path) -> None:
    for name, purpose in (_PAGE, _DEVICE):
        require_replaceable(folder / name, purpose)


def write_diagnosis[Result: (Diagnosis, ExperimentDiagnosis)](result: Result, title: str, folder: Path) -> Result:
    """Returns the result, with the paths of its files."""
    experiment = result if isinstance(result, ExperimentDiagnosis) else None
    detail = result.worst if isinstance(result, ExperimentDiagnosis) else result
    page = (
        templates()
        .get_template("diagnosis.html")
        .render(
            title=title,
            result=result,
            experiment=experiment,
            graphs=experiment.least_consistent(_GRAPHS_SHOWN) if experiment else [],
            detail=detail,
            pictures=draw_diagnosis(detail),
            device=device_yaml(result),
        )
    )
    for (name, purpose), text in ((_PAGE, page), (_DEVICE, device_yaml(result))):
        write_file(folder / name, text.encode(errors="replace"), purpose)
    return result.model_copy(update={"page": str(folder / _PAGE[0]), "device_file": str(folder / _DEVICE[0])})
