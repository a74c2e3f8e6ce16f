"""An experiment from its study to its saved result: the whole chain, in order."""

import hashlib
import platform
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
lazy from importlib import metadata

from pydantic import ValidationError

from gbs_runner.errors import InputError
from gbs_runner.files import write_durably
from gbs_runner.parallel import Executor
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.plan import Plan, plan
from gbs_runner.pipeline.result import Result
from gbs_runner.pipeline.runs import MODEL_FILE, RESULT_FILE
from gbs_runner.pipeline.saving import HELD_OUT_FILE, folder_for, save_files
from gbs_runner.pipeline.sources import Queued, execute
from gbs_runner.pipeline.study import Study
from gbs_runner.progress import Progress
from gbs_runner.queue.store import Store
from gbs_runner.version import __version__
lazy from gbs_runner.pipeline.describe import describe
lazy from gbs_runner.pipeline.evaluate import Evaluated, evaluate
lazy from gbs_runner.pipeline.featurize import featurize_all

type PageWriter = Callable[[Result, Evaluated, Path], None]

REPORT_FILE = "report.html"
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "rdkit")


@dataclass(frozen=True)
class RunOptions:
    """Attributes:
    write_page: What draws the report, if one is wanted.
    compare: Score the other learners too.
    """

    consent: Consent
    write_page: PageWriter | None = None
    compare: bool = False


def run_study(study: Study, store: Store, executor: Executor, progress: Progress, options: RunOptions) -> Result:
    """Sample, count, score and save. A run that nothing has changed is read back."""
    if options.compare and any(len(point.problems) != 1 for point in study.points):
        raise InputError("Learners are compared on one label. Name just one in dataset.label.")
    planned = plan(study, store, executor=executor, progress=progress)
    study, source = planned.study, Queued(store, executor, progress, options.consent)
    folder, versions = folder_for(planned, store.folder, "compare" * options.compare), _versions()
    if earlier := _earlier_result(folder, _fingerprint(planned, store, versions), options):
        source.register(planned)
        return _save(earlier.model_copy(update={"new_shots": 0, **_places(folder, earlier, options)}), folder)

    counts = execute(planned, source)
    featurized = featurize_all(planned, counts, executor, progress)
    evaluated = evaluate(featurized, study, executor, progress, compare=options.compare)
    with progress.stage("Writing the result"):
        result = describe(planned, counts, evaluated, executor, explained=options.write_page is not None)
        known = {"versions": versions, "fingerprint": _fingerprint(planned, store, versions)}
        result = result.model_copy(update=known | _places(folder, result, options))
        (folder / RESULT_FILE).unlink(missing_ok=True)  # its presence means that the run is whole
        save_files(folder, study.config, evaluated)
        if options.write_page:
            options.write_page(result, evaluated, folder)
        return _save(result, folder)


def _save(result: Result, folder: Path) -> Result:
    write_durably(folder / RESULT_FILE, result.model_dump_json(indent=2).encode())
    return result


def _places(folder: Path, result: Result, options: RunOptions) -> dict[str, str | None]:
    """When and where the result was had."""
    words = ["compare" if options.compare else "run", folder / "config.yaml", "--jobs-dir", folder.parent.parent]
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": shlex.join(["gbs-runner", *map(str, words)]),
        "run": str(folder),
        "report": str(folder / REPORT_FILE) if options.write_page or result.report else None,
        "held_out": str(folder / HELD_OUT_FILE) if result.tasks else None,
    }


def _versions() -> dict[str, str]:
    found = {name: own.version for name in _LIBRARIES for own in metadata.distributions(name=name)}
    return {"gbs-runner": __version__, "python": platform.python_version(), **found}


def _fingerprint(planned: Plan, store: Store, versions: dict[str, str]) -> str | None:
    """A hash of all that the folder's name leaves out: the shots, the software, and the names and notes shown."""
    if (shots := planned.fingerprint(store)) is None:
        return None
    # Installs from git share a version number, so the files of the package count too.
    stats = [file.stat() for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
    shown = [
        ([(graph.name, graph.smiles) for graph in data.graphs], data.excluded, data.notes, data.columns)
        for data in dict.fromkeys(part.point.dataset for part in planned.parts)
    ]
    known = shots, versions, [(own.st_size, own.st_mtime_ns) for own in stats], planned.notes, shown
    return hashlib.sha256(repr(known).encode()).hexdigest()[:32]


def _earlier_result(folder: Path, fingerprint: str | None, options: RunOptions) -> Result | None:
    try:
        result = Result.model_validate_json((folder / RESULT_FILE).read_bytes())
        files = ["config.yaml", "features.npz", *([MODEL_FILE, HELD_OUT_FILE, "folds.npz"] if result.tasks else [])]
        files += [REPORT_FILE] if result.report or options.write_page else []
        written = (folder / RESULT_FILE).stat().st_mtime_ns
        untouched = all((folder / name).stat().st_mtime_ns <= written for name in files)
    except OSError, ValidationError:
        return None
    enough = result.report is not None or options.write_page is None
    return result if fingerprint and fingerprint == result.fingerprint and untouched and enough else None
