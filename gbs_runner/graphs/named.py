"""TU datasets by name: from the user's folder, from the package, or downloaded once."""

import os
import re
from pathlib import Path
lazy import tempfile
lazy import zipfile

lazy import platformdirs
lazy import requests

from gbs_runner.errors import InputError, nearest

DOWNLOAD_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
MAX_DOWNLOAD = 512 * 2**20
BUNDLED = Path(__file__).parent / "data"
BENCHMARKS = (
    *("AIDS", "BZR_MD", "COX2_MD", "ENZYMES", "ER_MD", "Fingerprint"),
    *("IMDB-BINARY", "MUTAG", "NCI1", "PROTEINS", "PTC_FM"),
)


def is_name(source: str) -> bool:
    """Whether the source could name a TU dataset, which a mistyped path cannot."""
    return re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", source) is not None


def find_named(name: str, folder: str | None) -> Path:
    """The dataset's zip or folder. It is downloaded only if there is no copy."""
    name = next((known for known in BENCHMARKS if known.lower() == name.lower()), name)
    home = _home(folder)
    for candidate in (home / f"{name}.zip", home / name, BUNDLED / name):
        if candidate.exists():
            return candidate
    _download(name, home / f"{name}.zip")
    return home / f"{name}.zip"


def _home(folder: str | None) -> Path:
    if chosen := folder or os.environ.get("GBS_RUNNER_DATA"):
        return Path(chosen).expanduser()
    return platformdirs.user_cache_path("gbs-runner") / "datasets"


def _download(name: str, target: Path) -> None:
    url = f"{(os.environ.get('GBS_RUNNER_DATA_URL') or DOWNLOAD_URL).rstrip('/')}/{name}.zip"
    shown = re.sub(r"//[^/]*@", "//", url)  # a mirror's address may hold a password
    guess = nearest(name, BENCHMARKS)
    hint = f" Did you mean {guess}?" if guess and guess != name else ""
    by_hand = f"Put {name}.zip into {target.parent}, or use MUTAG, which is bundled.{hint}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # The file takes its name only when it is whole, so an interrupt or a second process does no harm.
        with (
            tempfile.TemporaryDirectory(dir=target.parent, prefix=".download-") as scratch,
            requests.get(url, stream=True, timeout=(10, 30)) as response,
        ):
            if response.status_code == 404:
                raise InputError(
                    f"There is no file or folder {name!r}, and no dataset at {shown}. Check the spelling.{hint}"
                )
            if response.status_code != 200:
                raise InputError(f"{shown} answered with HTTP status {response.status_code}. {by_hand}")
            partial = Path(scratch) / target.name
            with partial.open("wb") as file:
                for chunk in response.iter_content(2**16):
                    file.write(chunk)
                    if file.tell() > MAX_DOWNLOAD:
                        raise InputError(f"{shown} is over the limit of {MAX_DOWNLOAD // 2**20} MB. {by_hand}")
            if not zipfile.is_zipfile(partial):
                raise InputError(f"{shown} did not send a whole zip file. {by_hand}")
            partial.replace(target)
    except requests.RequestException as error:
        raise InputError(
            f"There is no file or folder {name!r}, and {shown} could not be downloaded ({type(error).__name__}). "
            + by_hand
        ) from None
    except OSError as error:
        raise InputError(
            f"{name} is not in {target.parent}, and cannot be saved there ({error.strerror}). "
            "Set `folder` or GBS_RUNNER_DATA to a folder that you can write to."
        ) from None
