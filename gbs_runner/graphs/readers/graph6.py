"""graph6, through networkx: one graph on each line."""

import re
from pathlib import Path

import networkx as nx
import numpy as np

from gbs_runner.graphs.build import build_graphs, check_graph_count
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import lines_of, parsing, read_text, stem_of
from gbs_runner.graphs.readers.reading import Reading, accept_options

_MAX_LINE = 750_000  # 3,000 nodes: networkx would need a gigabyte for a dense graph of that size


def read(path: Path, options: DatasetOptions) -> Reading:
    """The graphs, which have only their position for a name."""
    accept_options(options, path, "plain graphs")
    reading, text = Reading(path, numbered=True), read_text(path)
    check_graph_count(text.count("\n"), path)
    stem, are_several = stem_of(path), "\n" in text.strip()
    for number, line in enumerate(lines_of(text), 1):
        if line := line.strip().removeprefix(">>graph6<<"):
            with parsing(f"{path}, line {number}", "graph6", "Convert sparse6 or a large graph to GraphML."):
                if foreign := re.search(r"[^?-~]", line):  # networkx would take any sign below its range for a digit
                    raise ValueError(f"it has the character {foreign[0]!r}")
                if len(line) > _MAX_LINE:
                    raise ValueError(f"it has over {_MAX_LINE:,} characters, which is the limit")
                graph = nx.from_graph6_bytes(line.encode())
            name = f"{stem}-{len(reading.graphs) + 1}" if are_several else stem
            reading.add(build_graphs([name], [len(graph)], np.array(list(graph.edges), np.int64))[0], f"line {number}")
    return reading
