"""NumPy's npy and npz files, without pickles and within the limits on unpacking."""

import io
import zipfile
from pathlib import Path
from typing import Any

from numpy.lib.format import MAGIC_PREFIX, read_array
lazy from scipy import sparse

from gbs_runner.graphs.readers.files import MB, parsing, read_bytes, suffix_of, unzip

SUFFIXES = (".npy", ".npz")
_ALWAYS_UNPACKED = 256 * MB  # adjacency matrices are nearly all zeros, and pack as well as any bomb
_REMEDY = "Pickled objects could run code on loading: save plain numbers or text, as in numpy.savez(file, *matrices)."


def read_arrays(path: Path) -> dict[str, Any]:
    """The file's arrays by name, in its order. That of an npy file, or SciPy's sparse one, is called "array"."""
    content = read_bytes(path)
    with parsing(path, "a whole NumPy array", _REMEDY):
        if suffix_of(path) == ".npy" or content.startswith(MAGIC_PREFIX):
            return {"array": read_array(io.BytesIO(content), allow_pickle=False)}
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = archive.namelist()
            members = zip(names, map(io.BytesIO, unzip(archive, names, path, _ALWAYS_UNPACKED)), strict=True)
            found = {name[:-4]: read_array(own, allow_pickle=False) for name, own in members if name.endswith(".npy")}
    if not {"format", "shape", "data"} <= found.keys():
        return found
    with parsing(path, "a valid sparse matrix", "Save it with scipy.sparse.save_npz."):
        matrix = sparse.load_npz(io.BytesIO(content))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy's C code trusts the indices
    return {"array": matrix}
