"""Matrix Market, through SciPy."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
lazy import scipy.io

from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import parsing, read_text
from gbs_runner.graphs.readers.matrix import of_matrix
from gbs_runner.graphs.readers.reading import Reading, accept_options

_REAL = r"[-+]?(?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VALUES = {"pattern": [], "integer": [r"-?\d+"], "complex": [_REAL] * 2}


def read(path: Path, options: DatasetOptions) -> Reading:
    """The file's matrix, which keeps its entries."""
    accept_options(options, path, "a matrix")
    return of_matrix(path, read_matrix(path))


def read_matrix(path: Path) -> Any:
    """A dense or a sparse array."""
    text = re.sub(r"\A\s*%+", "%%", read_text(path)) + "\n"  # the Network Repository writes only one %
    with parsing(path, "valid Matrix Market"):
        rows, columns, entries, layout, field, _ = scipy.io.mminfo(io.BytesIO(text.encode()))
        if not min(rows, columns) > 0 or not 0 <= entries <= len(text):
            raise ValueError(f"it declares {entries:,} entries in {rows:,} rows and {columns:,} columns")
        # SciPy stops at the first sign that it does not expect, and so would read 2,5 as 2.
        entry = r"[ \t]+".join([r"\d+"] * 2 * (layout == "coordinate") + _VALUES.get(field, [_REAL]))
        start = sizes.end() if (sizes := re.search(r"(?m)^[ \t]*\d.*", text)) else 0
        if wrong := re.compile(rf"(?m)\n(?![ \t]*+(?:{entry})?[ \t]*$).*").search(text, start):
            raise ValueError(f"line {text.count('\n', 0, wrong.end()) + 1} is {wrong[0].strip()[:60]!r}")
        matrix = scipy.io.mmread(io.BytesIO(text.encode()), spmatrix=False)
        if layout == "coordinate" and (np.diff(np.sort(matrix.row * np.int64(columns) + matrix.col)) == 0).any():
            raise ValueError("it gives an entry twice: a symmetric file lists only one side of the diagonal")
    return matrix
