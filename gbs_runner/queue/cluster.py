"""Where work runs: on threads, or on a Dask cluster."""

import importlib.util
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
lazy import logging

lazy import dask.config
lazy import distributed

from gbs_runner.errors import IncompleteRunError, missing_extra
from gbs_runner.parallel import Executor

CONNECT_SECONDS = 20
# A local cluster's scheduler lives in the coordinator, and has no dashboard for these measurements.
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
}


class Cluster(Executor):
    """The workers of a Dask scheduler."""

    def __init__(self, client: Any, *, shares_disk: bool) -> None:
        super().__init__()
        self._client, self.shares_disk = client, shares_disk

    @property
    def workers(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def _runs_inline(self, items: int) -> bool:
        return items == 0

    @contextmanager
    def _pool(self, function: Callable[[Any, Any], Any], shared: Any) -> Iterator[Callable[[Any], Any]]:
        # A shared value is a task's result, not scattered data, so that it outlives any worker.
        held = self._client.submit(_Opaque.open, _Opaque(shared), pure=False)
        yield lambda item: self._client.submit(_call, function, held, _Opaque(item), pure=False)


def seconds_a_turn(executor: Executor) -> float:
    """How much work is worth handing to a worker at once. A cluster's every turn costs its coordinator milliseconds."""
    return 1.0 if isinstance(executor, Cluster) else 0.1


@contextmanager
def open_executor(kind: str, workers: int | None = None, address: str | None = None) -> Iterator[Executor]:
    """Threads; or for `dask`, the scheduler at `address`, or else single-threaded processes on loopback."""
    if kind == "threads":
        yield Executor(workers)
        return
    if importlib.util.find_spec("distributed") is None:
        raise missing_extra("executor.kind: dask", "cluster")
    with ExitStack() as stack:
        cluster = address or stack.enter_context(_local_cluster(workers))
        try:
            # Results come straight from local workers. Others may be behind a firewall, so there Dask decides.
            options = {"set_as_default": False, "direct_to_workers": None if address else True}
            client = stack.enter_context(distributed.Client(cluster, timeout=CONNECT_SECONDS, **options))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise IncompleteRunError(
                f"executor.address: no Dask scheduler with a worker answers at {address} ({error}). "
                "Start `dask scheduler` and `dask worker`, or set executor.kind to threads."
            ) from None
        try:
            yield Cluster(client, shares_disk=address is None)
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise IncompleteRunError(
                f"The Dask cluster lost its scheduler or its workers ({type(error).__name__}). "
                "Finished work is kept: run the command again."
            ) from None


@contextmanager
def _local_cluster(workers: int | None) -> Iterator[Any]:
    start = distributed.LocalCluster  # imported first, or undoing our settings would drop its defaults too
    with (
        dask.config.set(_LOCAL_SETTINGS),
        start(
            n_workers=workers or os.process_cpu_count(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.ERROR,
        ) as cluster,
    ):
        yield cluster


@dataclass(frozen=True)
class _Opaque:
    """Keeps Dask from searching a value's lists and tuples for tasks."""

    value: Any

    def open(self) -> Any:
        return self.value


def _call(function: Callable[..., Any], shared: Any, item: _Opaque) -> Any:
    return function(shared, item.value)
