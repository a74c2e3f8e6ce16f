"""SDF and MOL files, with their properties as columns."""

import re
from collections.abc import Iterator
from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs import molecules
from gbs_runner.graphs.build import check_graph_count
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import decode, read_bytes
from gbs_runner.graphs.readers.reading import Reading, accept_options, name_rank

_END = re.compile(r"\n\$\$\$\$[ \t]*(?=\n|\Z)")
_PROPERTY = re.compile(r"\n>[^<\n]*<([^\n]*)>[^\n]*((?:\n(?!> *<)[ \t]*\S[^\n]*)*)")


def read(path: Path, options: DatasetOptions) -> Reading:
    """One graph for each record. Splitting the records here keeps the name and line of those that RDKit rejects."""
    accept_options(options, path, "molecules in SDF")
    reading, records = Reading(path), []
    # The format names no encoding. As escapes, other bytes than UTF-8's stay visible and distinct.
    text = decode(read_bytes(path), path, "backslashreplace")
    check_graph_count(text.count("\n$$$$"), path)
    for number, (line, record) in enumerate(_records(text), 1):
        block, end, data = record.partition("\nM  END")
        if "\nM  END" in data:
            raise InputError(f"{path}, line {line}: this record holds two molecules. End each with a line '$$$$'.")
        records.append({name: value.strip() for name, value in _PROPERTY.findall(data)})
        lines = (block + end).split("\n")
        name = lines[0].strip() or _name(records[-1]) or f"molecule {number}"
        block = "\n".join([*lines[:3], *filter(str.strip, lines[3:]), ""])  # only the header's lines may be empty
        reading.add_molecule(molecules.from_block, block.encode(), name, f"molecule {number}, line {line}")
    reading.set_columns(records)
    return reading


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Each record with its first line's number."""
    start, line = 0, 1
    while start < len(text):
        end = _END.search(text, start)
        record = text[start : end.start() if end else None]
        if record.strip():
            extra = _stray_lines(record)
            yield line + extra, record[extra:]
        line += record.count("\n") + 2
        start = end.end() + 1 if end else len(text)


def _stray_lines(record: str) -> int:
    """How many empty lines stand before the title. The title may be empty too, but the counts are on line 4."""
    version = re.search(r"V[23]000", record[:2000]) if record.startswith("\n") else None
    if version is None:
        return 0
    return min(len(record) - len(record.lstrip("\n")), max(record.count("\n", 0, version.start()) - 3, 0))


def _name(properties: dict[str, str]) -> str:
    ranked = [(rank, value) for name, value in properties.items() if value and (rank := name_rank(name)) is not None]
    return min(ranked)[1] if ranked else ""
