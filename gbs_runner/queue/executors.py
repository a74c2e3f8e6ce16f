"""Where work runs: on threads, or on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from gbs_runner.cores import usable_cores
from gbs_runner.errors import IncompleteRunError, missing_extra

Item = TypeVar("Item")
Result = TypeVar("Result")
CONNECT_SECONDS = 20


@dataclass(frozen=True)
class Executor:
    """Runs functions in parallel. They and their arguments must pickle, and may not touch the store."""

    workers: Callable[[], int]
    submit: Callable[..., Any]
    share: Callable[[Any], Any] = lambda value: value

    def map(self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item]) -> Iterator[Result]:
        """`function(shared, item)` for each item, in order. Only a few items are in memory at a time."""
        shared, window = self.share(shared), 3 * self.workers()
        running: deque[Any] = deque()
        try:
            for item in items:
                running.append(self.submit(function, shared, item))
                if len(running) >= window:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


def chunks[Item](items: Iterable[Item], weight: Callable[[Item], float]) -> Iterator[list[Item]]:
    """Runs of items whose weights add up to about 1, so that small items share the cost of being handed out."""
    chunk, total = [], 0.0
    for item in items:
        chunk.append(item)
        total += weight(item)
        if total >= 1:
            yield chunk
            chunk, total = [], 0.0
    if chunk:
        yield chunk


@contextmanager
def threads(workers: int | None = None) -> Iterator[Executor]:
    count = workers or usable_cores()
    pool = ThreadPoolExecutor(count)
    try:
        with threadpool_limits(1):  # the workers already fill the cores
            yield Executor(lambda: count, pool.submit)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def dask(workers: int | None = None, address: str | None = None) -> Iterator[Executor]:
    """A scheduler at `address`, or else a cluster of single-threaded processes on loopback."""
    try:
        import distributed
    except ImportError:
        raise missing_extra("executor.kind: dask", "cluster") from None

    with ExitStack() as stack:
        cluster = address or stack.enter_context(
            distributed.LocalCluster(
                n_workers=workers or usable_cores(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.ERROR,
            )
        )
        try:
            client = stack.enter_context(distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise IncompleteRunError(
                f"executor.address: no Dask scheduler with a worker answers at {address} ({error}). "
                "Start `dask scheduler` and `dask worker`, or set executor.kind to threads."
            ) from None

        def submit(function: Callable[..., Any], shared: Any, item: Any) -> Any:
            return client.submit(_call, function, shared, _Opaque(item), pure=False)

        try:
            # A shared value is a task's result, not scattered data, so that it outlives any worker.
            yield Executor(
                lambda: max(sum(client.nthreads().values()), 1),
                submit,
                lambda value: client.submit(_Opaque.open, _Opaque(value), pure=False),
            )
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise IncompleteRunError(
                f"The Dask cluster lost its scheduler or its workers ({type(error).__name__}). "
                "Finished work is kept: run the command again."
            ) from None


@dataclass(frozen=True)
class _Opaque:
    """Keeps Dask from searching a value's lists and tuples for tasks."""

    value: Any

    def open(self) -> Any:
        return self.value


def _call(function: Callable[..., Any], shared: Any, item: _Opaque) -> Any:
    return function(shared, item.value)
