"""Scoring new graphs with a saved model."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gbs_runner.config.loading import load_config
from gbs_runner.errors import InputError
from gbs_runner.experiment.featuring import make_features
from gbs_runner.experiment.model import has_labels, load_model
from gbs_runner.experiment.workload import make_workload
from gbs_runner.experiment.workspace import open_workspace
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.progress import Progress
from gbs_runner.queue.database import FILE_NAME

# What turns a file into graphs carries over. What chose the training graphs, or names their file's columns, does not.
_CARRIED_OVER = ("weight", "node_label", "edge_label", "drop_edge_labels", "drop_isolated", "folder")
_MAY_CHANGE = ("dataset", "device", "queue", "executor", "seed")


def predict(
    run: Path,
    source: str | Dataset,
    jobs_dir: Path | None = None,
    overrides: Sequence[str] = (),
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Embed, sample and count the graphs as the training ones were, and apply the model."""
    model = load_model(run)
    for override in overrides:
        if (key := override.partition("=")[0]).split(".")[0].lower() not in _MAY_CHANGE:
            raise InputError(f"--set {key}: the model fixes that. Only {', '.join(_MAY_CHANGE)} may change here.")
    tree = model.config.model_dump(mode="json")
    carried = {key: tree["dataset"][key] for key in _CARRIED_OVER}
    tree["dataset"] = carried | {"source": source if isinstance(source, str) else source.name}
    config = load_config(tree, overrides)
    home = (run if run.is_dir() else run.parent).absolute().parent.parent
    jobs_dir = jobs_dir or (home if (home / FILE_NAME).exists() else Path("jobs"))
    with open_workspace(config, "predict", jobs_dir, progress) as workspace:
        dataset = workspace.dataset(config.dataset, labelled=False) if isinstance(source, str) else source
        workload = make_workload(config, workspace, dataset=dataset, shared_scale=model.scale)
        if config.features.kind == "labelled" and has_labels(workload)[0] != model.labelled[0]:
            raise InputError(
                f"The model was trained on graphs {'with' if model.labelled[0] else 'without'} node labels, and those "
                f"of {dataset.name} differ in that. Give graphs of the training kind, or set dataset.node_label."
            )
        if workload.connection.label != model.device:
            workspace.note(
                f"The model learnt from {model.device}, and these shots are from {workload.connection.label}."
            )
        scores = model.scores(make_features(workload, model.conditional))

    rows = []
    for graph, own, capped in zip(dataset.graphs, scores, workload.embedded.capped.tolist(), strict=True):
        row: dict[str, Any] = {"graph": graph.name}
        if model.classes is None:
            row["prediction"] = float(own)
        else:
            row["prediction"] = model.classes[own.argmax()].item()
            row |= {f"score_{name}": value for name, value in zip(model.classes.tolist(), own.tolist(), strict=True)}
        rows.append(row | {"scale_capped": capped})
    return {
        "graphs": len(rows),
        "device": workload.connection.label,
        "new_shots": workspace.new_shots,
        "predictions": rows,
        "excluded": [asdict(excluded) for excluded in dataset.excluded],
        "notes": workspace.notes,
    }
