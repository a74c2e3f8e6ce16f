"""NumPy's npy and npz files, without pickles and without trusting a header's sizes."""

import io
import math
import tokenize
import zipfile
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.readers.files import MB, read_bytes, suffix_of, unzip

SUFFIXES = (".npy", ".npz")
_ALWAYS_UNPACKED = 256 * MB  # adjacency matrices are nearly all zeros, and pack as well as any bomb


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The file's arrays by name, in its order. The one array of an npy file is called "array"."""
    content = read_bytes(path)
    if suffix_of(path) == ".npy" or content.startswith(np.lib.format.MAGIC_PREFIX):
        return {"array": _parse(content, str(path))}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        names = [member.filename.removesuffix(".npy") for member in members]
        contents = unzip(archive, members, path, _ALWAYS_UNPACKED)
        return {name: _parse(data, f"{path}, array {name!r}") for name, data in zip(names, contents, strict=True)}


def _parse(content: bytes, where: str) -> np.ndarray:
    """A view of the bytes. np.load would first allocate whatever the header asks for."""
    stream = io.BytesIO(content)
    try:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(stream)
    except ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError:
        raise InputError(f"{where} is not in NumPy's format. Write it with numpy.save or numpy.savez.") from None
    if dtype.hasobject:
        raise InputError(
            f"{where} holds pickled objects, which could run code on loading. Save plain numbers or strings: "
            "for matrices of different sizes, numpy.savez(file, *matrices)."
        )
    count, available = math.prod(shape), len(content) - stream.tell()
    is_hollow = count == 0 and max(shape, default=0) > 1_000_000  # empty, yet with a long axis to loop over
    if min(shape, default=0) < 0 or not dtype.itemsize or count * dtype.itemsize > available or is_hollow:
        raise InputError(f"{where} declares the shape {shape} but holds {available:,} bytes. Save it again.")
    try:
        return np.frombuffer(content, dtype, count, stream.tell()).reshape(shape, order="F" if is_fortran else "C")
    except ValueError as error:
        raise InputError(f"{where} cannot be read ({error}). Save it again as an array of numbers.") from None
