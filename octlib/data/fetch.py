"""Checksummed downloads of the named data sets."""

import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pooch
from tqdm import tqdm

from octlib.data.named import source
from octlib.data.sets.finding import INDEXES
from octlib.errors import OctlibError
from octlib.files import data_home


def checksums(name: str) -> dict[str, str]:
    """The SHA-256 of each of a set's files, by relative path."""
    lines = (INDEXES / f"{name}.sha256").read_text(encoding="utf-8").splitlines()
    return dict(line.rsplit(" ", 1) for line in lines)


def fetch(name: str, mirror: str | None = None) -> Path:
    """Download a set into the data folder, unless it is there. `mirror` replaces its base address."""
    known = source(name)
    folder = data_home() / name
    if not (folder.is_dir() and any(folder.iterdir())):
        if not known.url:
            raise OctlibError(f"'{name}' has no direct download. {known.by_hand} Unpack it in {folder}.")
        download(mirror or known.url, checksums(name), folder, known.zipped)
    return folder


def download(base_url: str, files: Mapping[str, str], folder: Path, zipped: bool = False) -> None:
    """Fetch into `<folder>.partial`, which takes the folder's name once every checksum matches.

    Files that an earlier attempt finished are kept.
    """
    partial = folder.with_name(f"{folder.name}.partial")
    for parent in {(partial / path).parent for path in files}:
        parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(partial, base_url.rstrip("/") + "/", dict(files), retry_if_failed=1)

    def get(path: str) -> None:
        try:
            store.fetch(path, progressbar=len(files) == 1)
        except (OSError, ValueError) as error:
            cause = "does not match its checksum" if type(error) is ValueError else f"failed: {error}"
            raise OctlibError(
                f"{store.get_url(path)} {cause}\nFinished files are kept. Run the command again to go on, "
                "or pass --mirror with another address."
            ) from None

    with ThreadPoolExecutor(8) as pool:
        list(tqdm(pool.map(get, files), desc=folder.name, total=len(files), unit="file"))
    for archive in [partial / path for path in files if zipped]:
        if not zipfile.is_zipfile(archive):
            raise OctlibError(
                f"{archive} has the right checksum but is not a ZIP file. Unpack it into {folder}."
            )
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(partial)
        archive.unlink()
    partial.replace(folder)
