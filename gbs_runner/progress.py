"""How long work reports on itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Says nothing. The command line has a subclass that draws bars."""

    @contextmanager
    def stage(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields the function to call with each amount of work done."""
        yield lambda amount: None

    def warn(self, text: str) -> None:
        """Something that cannot wait for the result, where it will stand too."""


SILENT = Progress()
