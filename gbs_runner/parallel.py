"""The one parallel map. It starts threads; a cluster's executor is a subclass."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor


class Executor:
    """Runs work in parallel. For a cluster's sake, functions and their arguments pickle, and open no database."""

    shares_disk = True

    def __init__(self, workers: int | None = None) -> None:
        self._workers = workers

    @property
    def workers(self) -> int:
        return self._workers or os.process_cpu_count() or 1

    def map[Shared, Item, Result](
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """`function(shared, item)` for each item, in order. Only a few items are in memory at a time."""
        items = iter(items)
        first = list(islice(items, 2))
        if self._runs_inline(len(first)):
            yield from (function(shared, item) for item in chain(first, items))
            return
        running: deque[Any] = deque()
        with self._pool(function, shared) as submit:
            window = 3 * self.workers
            try:
                for item in chain(first, items):
                    running.append(submit(item))
                    if len(running) >= window:
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()
            finally:
                for future in running:
                    future.cancel()

    def _runs_inline(self, items: int) -> bool:
        return items < 2 or self.workers == 1

    @contextmanager
    def _pool(self, function: Callable[[Any, Any], Any], shared: Any) -> Iterator[Callable[[Any], Any]]:
        """Yields the function that starts one item, and returns its future."""
        pool = ThreadPoolExecutor(self.workers)
        try:
            yield lambda item: pool.submit(function, shared, item)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


THREADS = Executor()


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
