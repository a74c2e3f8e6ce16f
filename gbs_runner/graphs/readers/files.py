"""Bytes and text from plain, gzipped and zipped files, within limits."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy import zipfile

from gbs_runner.errors import InputError

MB = 2**20
MAX_FILE = 1024 * MB
MAX_UNPACKED = 512 * MB
MAX_RATIO = 100  # real graph and click files pack about 3 to 30 times, and a bomb about 1,000 times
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
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror or error}. Check the path.") from None
    except MemoryError:
        raise InputError(f"{path} does not fit into memory. Split it into smaller files.") from None


@contextmanager
def parsing(where: object, kind: str, remedy: str = "Correct it, or save it again.") -> Iterator[None]:
    """Turn a parser's failure into a message. No library documents which errors a malformed file can raise."""
    try:
        yield
    except InputError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in polars is no Exception
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"{where} is not {kind} ({reason[:200]}). {remedy}") from None


def _check_unpacked(path: Path, size: int, floor: int = 32 * MB) -> None:
    if size > floor and size > (limit := min(MAX_UNPACKED, max(floor, MAX_RATIO * path.stat().st_size))):
        raise InputError(f"{path} unpacks to more than {limit // MB} MB, the limit for its size. Unpack it first.")


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in ".gz"."""
    with explained(path):
        if (size := path.stat().st_size) > MAX_FILE:
            raise InputError(f"{path} has {size // MB:,} MB, and the limit is {MAX_FILE // MB:,}. Split it.")
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Name a file on disk.")
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as stream, io.BytesIO() as content:
            while content.write(stream.read(MB)):
                _check_unpacked(path, content.tell())
            return content.getvalue()


def unzip(archive: zipfile.ZipFile, names: list[str], path: Path, floor: int = 32 * MB) -> Iterator[bytes]:
    """The members' content. Nothing is written to disk, and nothing is read past a member's declared size."""
    members = list(map(archive.getinfo, names))
    _check_unpacked(path, sum(member.file_size for member in members), floor)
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
        line, byte = content.count(b"\n", 0, error.start) + 1, error.object[error.start]
        remedy = "Save the file with the encoding UTF-8 (in Excel, 'CSV UTF-8')."
        raise InputError(f"{path}, line {line}: the byte {byte:#x} is not UTF-8 text. {remedy}") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not UTF-8 text. Save it with the encoding UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: Path) -> str:
    """The file as UTF-8 text whose lines end in a line feed."""
    return decode(read_bytes(path), path)


def lines_of(text: str) -> Iterator[str]:
    """The lines with their ends, one at a time. StringIO would take four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
