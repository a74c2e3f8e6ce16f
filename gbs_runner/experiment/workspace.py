"""What the stages of one command share: the store, the executor, and someone to tell."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gbs_runner.config.models import Config, DatasetSettings
from gbs_runner.errors import IncompleteRunError
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.load import load_dataset
from gbs_runner.progress import Progress
from gbs_runner.queue import executors
from gbs_runner.queue.executors import Executor
from gbs_runner.queue.store import Store


@dataclass
class Workspace:
    """Attributes:
    name: The experiment's name, from its file.
    pay_again: Go on even if graphs that were sampled on hardware would be paid for again.
    notes: What the user must be told with the result.
    new_shots: How many this command has drawn or collected.
    """

    name: str
    store: Store
    executor: Executor
    progress: Progress
    pay_again: bool = False
    notes: list[str] = field(default_factory=list)
    new_shots: int = 0
    _remembered: dict[str, tuple[str, Any]] = field(default_factory=dict)

    def note(self, text: str, *, at_once: bool = False) -> None:
        if text not in self.notes:
            self.notes.append(text)
            if at_once:
                self.progress.warn(text)

    def reuse(self, slot: str, key: str, make: Callable[[], Any]) -> Any:
        """The last value made for the slot, if its key is the same: the points of a sweep share most of their work."""
        if self._remembered.get(slot, (None,))[0] != key:
            self._remembered[slot] = key, make()
        return self._remembered[slot][1]

    def dataset(self, settings: DatasetSettings, *, labelled: bool = True) -> Dataset:
        def load() -> Dataset:
            with self.progress.stage("Reading graphs"):
                return load_dataset(settings.source, labelled=labelled, **settings.model_dump(exclude={"source"}))

        return self.reuse("dataset", f"{settings!r} {labelled}", load)


@contextmanager
def open_workspace(
    config: Config,
    name: str,
    jobs_dir: str | os.PathLike,
    progress: Progress | None = None,
    *,
    pay_again: bool = False,
    parallel: bool = True,
) -> Iterator[Workspace]:
    """`parallel=False` is for commands with no work for a cluster."""
    settings = config.executor
    with ExitStack() as stack:
        store = stack.enter_context(Store(Path(jobs_dir)))
        if parallel and settings.kind == "dask":
            executor = stack.enter_context(executors.dask(settings.workers, settings.address))
        else:
            executor = stack.enter_context(executors.threads(settings.workers))
        try:
            yield Workspace(name, store, executor, progress or Progress(), pay_again)
        except (OSError, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
                raise
            raise IncompleteRunError(
                f"Could not write in {getattr(error, 'filename', None) or jobs_dir}: "
                f"{getattr(error, 'strerror', None) or error}. Every finished batch is kept. "
                "Free some space (see `gbs-runner clean`) or mend the folder, and run the command again."
            ) from None
