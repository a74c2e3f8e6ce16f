"""NumPy's npy and npz files, without pickles and within the limits on unpacking."""

import io
import tokenize
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
lazy from scipy import sparse

from gbs_runner.errors import InputError
from gbs_runner.graphs.readers.files import MB, read_bytes, suffix_of, unzip

SUFFIXES = (".npy", ".npz")
_ALWAYS_UNPACKED = 256 * MB  # adjacency matrices are nearly all zeros, and pack as well as any bomb


def read_arrays(path: Path) -> dict[str, Any]:
    """The file's arrays by name, in its order. That of an npy file, or SciPy's sparse one, is called "array"."""
    content = read_bytes(path)
    if suffix_of(path) == ".npy" or content.startswith(np.lib.format.MAGIC_PREFIX):
        return {"array": _parse(content, str(path))}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        names = [member.filename.removesuffix(".npy") for member in members]
        contents = unzip(archive, members, path, _ALWAYS_UNPACKED)
        found = {name: _parse(data, f"{path}, array {name!r}") for name, data in zip(names, contents, strict=True)}
    if not {"format", "shape", "data"} <= found.keys():
        return found
    try:
        matrix = sparse.load_npz(io.BytesIO(content))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy's C code trusts the indices
    except (ValueError, TypeError, KeyError, NotImplementedError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is not a valid sparse matrix ({error}). Save it with sparse.save_npz.") from None
    return {"array": matrix}


def _parse(content: bytes, where: str) -> np.ndarray:
    try:
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (
        ValueError,
        TypeError,
        SyntaxError,
        OverflowError,
        RecursionError,
        MemoryError,
        tokenize.TokenError,
    ) as error:
        if "allow_pickle=False" in str(error):
            raise InputError(
                f"{where} holds pickled objects, which could run code on loading. Save plain numbers or strings: "
                "for matrices of different sizes, numpy.savez(file, *matrices)."
            ) from None
        raise InputError(
            f"{where} is not a whole NumPy array ({str(error)[:150]}). Write it with numpy.save."
        ) from None
