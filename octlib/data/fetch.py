"""Checksummed downloads of the named data sets."""

import shutil
import threading
import time
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from pathlib import Path
from typing import Any

import pooch
from tqdm import tqdm

from octlib.data.load import load_named
from octlib.data.named import source
from octlib.data.sets.finding import INDEXES
from octlib.errors import MissingDataError, OctlibError
from octlib.files import data_home

ATTEMPTS = 6
"""How often a busy server is asked for one file."""
LONGEST_WAIT_S = 300
_REMEDY = "Finished files are kept. Run the command again to go on, or pass --mirror with another address."


class _BusyError(Exception):
    """The server asks us to come back later. `retry_after` is its Retry-After header, or empty."""

    def __init__(self, retry_after: str) -> None:
        self.retry_after = retry_after.strip()

    def seconds(self, attempt: int) -> float:
        """The header is a number of seconds or a date. Without it, each wait is twice the last."""
        if self.retry_after.isdecimal():
            return float(self.retry_after)
        if date := parsedate_tz(self.retry_after):
            return max(0, mktime_tz(date) - time.time())
        return 2**attempt


def checksums(name: str) -> dict[str, str]:
    """The SHA-256 of each of a set's files, by relative path."""
    lines = (INDEXES / f"{name}.sha256").read_text(encoding="utf-8").splitlines()
    return dict(line.rsplit(" ", 1) for line in lines)


def fetch(name: str, mirror: str | None = None) -> Path:
    """Download what the data folder lacks of a set. `mirror` replaces its base address."""
    known = source(name)
    folder = data_home() / name
    if not known.url:
        if not _has_scans(name):
            raise OctlibError(f"'{name}' has no direct download. {known.by_hand} Unpack it in {folder}.")
        return folder
    files = checksums(name)
    missing = {path: checksum for path, checksum in files.items() if not (folder / path).exists()}
    in_another_layout = missing == files and _has_scans(name)  # as an unpacked archive is
    if missing and not in_another_layout:
        download(mirror or known.url, missing, folder, known.zipped)
    return folder


def _has_scans(name: str) -> bool:
    try:
        load_named(name)
    except MissingDataError:
        return False
    return True


def download(base_url: str, files: Mapping[str, str], folder: Path, zipped: bool = False) -> None:
    """Fetch into `<folder>.partial`, whose files move to the folder once every checksum matches.

    Files that an earlier attempt finished are kept, and so is whatever the folder already holds.
    """
    partial = folder.with_name(f"{folder.name}.partial")
    for parent in {(partial / path).parent for path in files}:
        parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(partial, base_url.rstrip("/") + "/", dict(files), retry_if_failed=1)
    stopped = threading.Event()
    with ThreadPoolExecutor(8) as pool:
        try:
            finished = pool.map(lambda path: _get(store, path, stopped), files)
            list(tqdm(finished, desc=folder.name, total=len(files), unit="file"))
        finally:
            stopped.set()  # after an error or Ctrl-C, no thread waits on for a busy server
    for archive in [partial / path for path in files if zipped]:
        if not zipfile.is_zipfile(archive):
            raise OctlibError(
                f"{archive} has the right checksum but is not a ZIP file. Unpack it into {folder}."
            )
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(partial)
        archive.unlink()
    _merge(partial, folder)


def _get(store: pooch.Pooch, path: str, stopped: threading.Event) -> None:
    """Download one file, and wait whenever the server says that it is busy."""
    url = store.get_url(path)
    downloader = pooch.HTTPDownloader(progressbar=len(store.registry) == 1, hooks={"response": _check_status})
    for attempt in range(1, ATTEMPTS + 1):
        try:
            store.fetch(path, downloader=downloader)
            return
        except _BusyError as busy:
            seconds = busy.seconds(attempt)
        except (OSError, ValueError) as error:
            cause = "does not match its checksum" if type(error) is ValueError else f"failed: {error}"
            raise OctlibError(f"{url} {cause}\n{_REMEDY}") from None
        if attempt == ATTEMPTS or seconds > LONGEST_WAIT_S:
            break
        tqdm.write(f"The server is busy. Waiting {seconds:.0f} s for {path}")
        if stopped.wait(seconds):
            break
    raise OctlibError(f"The server of {url} has too many requests. Wait {seconds:.0f} s.\n{_REMEDY}")


def _check_status(response: Any, **_: Any) -> None:
    """Catch the answers that pooch would repeat too soon, or would take for the file."""
    if response.status_code in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        response.close()
        raise _BusyError(response.headers.get("Retry-After", ""))
    if response.status_code == HTTPStatus.ACCEPTED:
        response.close()
        raise OctlibError(
            f"{response.url} answered '202 Accepted' and sent no file, as servers do that admit only "
            "browsers. Download it in a browser and unpack it in the set's folder, or pass --mirror with "
            "another address."
        )


def _merge(new: Path, target: Path) -> None:
    """Move a file or folder to `target`. What is there already stays."""
    if not target.exists():
        shutil.move(new, target)
    elif new.is_dir():
        for child in list(new.iterdir()):
            _merge(child, target / child.name)
        new.rmdir()
    else:
        new.unlink()
