"""SDF and MOL files, with their properties as columns."""

import re
from collections.abc import Iterator
from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs import molecules
from gbs_runner.graphs.build import MAX_GRAPHS
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import read_text
from gbs_runner.graphs.readers.reading import Reading, name_rank, refuse_options

_END = re.compile(r"\n\$\$\$\$[ \t]*(?=\n|\Z)")
_PROPERTY = re.compile(r"\n>[^<\n]*<([^\n]*)>[^\n]*((?:\n(?!> *<)[ \t]*\S[^\n]*)*)")


def read(path: Path, options: DatasetOptions) -> Reading:
    """One graph for each record. Splitting the records here keeps the name and line of those that RDKit rejects."""
    refuse_options(options, path, "molecules in SDF", "smiles", "weight", "node_label", "edge_label")
    reading, records = Reading(path), []
    text = read_text(path)
    if text.count("\n$$$$") > MAX_GRAPHS:
        raise InputError(f"{path} has more than {MAX_GRAPHS:,} molecules, which is the limit. Split it.")
    for number, (line, record) in enumerate(_records(text), 1):
        block, end, data = record.partition("\nM  END")
        records.append({name: value.strip() for name, value in _PROPERTY.findall(data)})
        name = block.partition("\n")[0].strip() or _name(records[-1]) or f"molecule {number}"
        reading.add_molecule(
            molecules.from_block, (block + end + "\n").encode(), name, f"molecule {number}, line {line}"
        )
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
