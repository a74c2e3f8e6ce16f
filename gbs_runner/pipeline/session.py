"""The store and the executor that one command works with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from threadpoolctl import threadpool_limits

from gbs_runner.config.models import Config
from gbs_runner.parallel import Executor
lazy from gbs_runner.queue.cluster import open_executor
lazy from gbs_runner.queue.store import Store


@contextmanager
def open_session(
    config: Config, jobs_dir: str | os.PathLike, *, parallel: bool = True
) -> Iterator[tuple[Store, Executor]]:
    """`parallel=False` is for commands with no work for a cluster."""
    settings = config.executor
    with (
        Store(Path(jobs_dir)) as store,
        open_executor(settings.kind if parallel else "threads", settings.workers, settings.address) as executor,
        threadpool_limits(1),  # the workers already fill the cores
    ):
        yield store, executor
