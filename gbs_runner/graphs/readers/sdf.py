"""SDF and MOL files, with their properties as columns."""

import re
from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs import molecules
from gbs_runner.graphs.build import check_graph_count
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import decode, read_bytes
from gbs_runner.graphs.readers.reading import Reading, accept_options, name_rank

_END = re.compile(r"\n\$\$\$\$[ \t]*(?:\n|\Z)")
_PROPERTY = re.compile(r"\n>[^<\n]*<([^\n]*)>[^\n]*((?:\n(?!> *<)[ \t]*\S[^\n]*)*)")


def read(path: Path, options: DatasetOptions) -> Reading:
    """One graph for each record. Splitting the records here keeps the name and line of those that RDKit rejects."""
    accept_options(options, path, "molecules in SDF")
    reading, records = Reading(path), []
    # The format names no encoding. As escapes, other bytes than UTF-8's stay visible and distinct.
    text = decode(read_bytes(path), path, "backslashreplace")
    check_graph_count(text.count("\n$$$$"), path)
    line = 1
    for chunk in _END.split(text):
        start, line = line, line + chunk.count("\n") + 2
        if not chunk.strip():
            continue
        # Empty lines may stand before the title. The title may be empty too, but the counts are on line 4.
        counts = re.search(r"V[23]000", chunk[:2000])
        extra = min(len(chunk) - len(chunk.lstrip("\n")), chunk.count("\n", 0, counts.start()) - 3 if counts else 0)
        block, end, data = chunk[max(extra, 0) :].partition("\nM  END")
        if "\nM  END" in data:
            raise InputError(f"{path}, line {start}: this record holds two molecules. End each with a line '$$$$'.")
        records.append({name: value.strip() for name, value in _PROPERTY.findall(data)})
        names = [(rank, own) for key, own in records[-1].items() if own and (rank := name_rank(key)) is not None]
        lines, number = (block + end).split("\n"), f"molecule {len(records)}"
        name = lines[0].strip() or min(names, default=(0, number))[1]
        block = "\n".join([*lines[:3], *filter(str.strip, lines[3:]), ""])  # only the header's lines may be empty
        reading.add_molecule(molecules.from_block, block.encode(), name, f"{number}, line {start + max(extra, 0)}")
    reading.set_columns(records)
    return reading
