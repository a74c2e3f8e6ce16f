"""Bytes and text from plain, gzipped and zipped files, within limits."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from gbs_runner.errors import InputError

MB = 2**20
MAX_FILE = 1024 * MB
MAX_UNPACKED = 512 * MB
MAX_RATIO = 100  # real graph and click files pack about 3 to 30 times, and a bomb about 1,000 times
ALWAYS_UNPACKED = 32 * MB
BINARY_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")


def suffix_of(path: Path) -> str:
    """The extension in lower case, looking through ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    """The file's name without its extension and ".gz"."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the ways in which reading a file can fail into messages."""
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}. Check the path.") from None
    except MemoryError:
        raise InputError(f"{path} does not fit into memory. Split it into smaller files.") from None


def _allowance(packed: int, floor: int) -> int:
    return min(MAX_UNPACKED, max(floor, MAX_RATIO * packed))


def _too_packed(path: Path, allowance: int) -> InputError:
    return InputError(
        f"{path} unpacks to more than {allowance // MB} MB, the limit for a packed file of its size. "
        "If you trust it, unpack it first."
    )


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in ".gz"."""
    with explained(path):
        size = path.stat().st_size
        if size > MAX_FILE:
            raise InputError(f"{path} has {size // MB:,} MB, and the limit is {MAX_FILE // MB:,}. Split it.")
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Name a file on disk.")
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        allowance = _allowance(size, ALWAYS_UNPACKED)
        with gzip.open(path) as stream:
            chunks = []
            while chunk := stream.read(MB):
                chunks.append(chunk)
                if len(chunks) * MB > allowance:
                    raise _too_packed(path, allowance)
        return b"".join(chunks)


def unzip(
    archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], path: Path, floor: int = ALWAYS_UNPACKED
) -> Iterator[bytes]:
    """The members' content. Nothing is written to disk, and nothing is read past a member's declared size."""
    allowance = _allowance(path.stat().st_size, floor)
    if sum(member.file_size for member in members) > allowance:
        raise _too_packed(path, allowance)
    for member in members:
        # zipfile bounds its output only for these two methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
            raise InputError(f"{path} is encrypted, or packed by another method than deflate. Unpack it first.")
        with archive.open(member) as stream:
            yield stream.read(member.file_size + 1)


def decode(content: bytes, path: object, errors: str = "strict") -> str:
    """UTF-8 text whose lines end in a line feed."""
    try:
        text = content.decode("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the byte {error.object[error.start]:#04x} is not UTF-8 text. "
            "Save the file with the encoding UTF-8 (in Excel, 'CSV UTF-8')."
        ) from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not UTF-8 text. Save it with the encoding UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: Path) -> str:
    """The file as UTF-8 text whose lines end in a line feed."""
    return decode(read_bytes(path), path)


def lines_of(text: str) -> Iterator[str]:
    """The lines, without their ends, split a piece at a time to bound memory."""

    def pieces() -> Iterator[list[str]]:
        start, size = 0, 1024  # small at first, for those who only look at the top
        while (end := text.find("\n", start + size)) >= 0:
            yield text[start:end].split("\n")
            start, size = end + 1, min(4 * size, MB)
        yield text[start:].split("\n")

    return chain.from_iterable(pieces())
