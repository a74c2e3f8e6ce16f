"""Lines and tables for a terminal. Everything printed is plain text: no markup or control character is obeyed."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence

lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from gbs_runner.text import printable
lazy from gbs_runner.graphs.dataset import Excluded


def say(text: object = "", style: str = "", *, stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    if style and stream.isatty():
        Console(stderr=stderr, soft_wrap=True).print(Text(printable(text), style))
    else:
        print(printable(text), file=stream, flush=True)


def show_table(head: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1, bold: int | None = None) -> None:
    """The first `left` columns are text, and the others numbers. Row `bold` stands out."""
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1))
    for index, name in enumerate(head):
        table.add_column(Text(printable(name)), justify="left" if index < left else "right", overflow="fold")
    for index, row in enumerate(rows):
        cells = (f"{cell:,}" if type(cell) is int else printable(cell) for cell in row)
        table.add_row(*map(Text, cells), style="bold" if index == bold else None)
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def show_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    for note in notes:
        say(f"Note: {note}", "yellow", stderr=stderr)


def show_excluded(excluded: Sequence[Excluded], *, most: int = 3, stderr: bool = False) -> None:
    for reason, count in Counter(own.reason for own in excluded).items():
        named = [f"{own.name[:40]} ({own.place})" for own in excluded if own.reason == reason]
        more = f" and {count - most:,} more" if count > most else ""
        say(f"Excluded {count:,}, {reason}: {', '.join(named[:most])}{more}", stderr=stderr)
