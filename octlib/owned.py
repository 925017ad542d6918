"""One rule for every folder of output: octlib replaces or deletes only what it wrote and nobody has changed.

A hidden ledger in the folder has a line for each file that octlib wrote, with the hash of its content.
"""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Lock

from octlib.files import atomic

LEDGER = ".octlib-files"
_KEPT = "{} may hold your own work, so it is kept as {}."


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def files_in(folder: Path) -> list[str]:
    """The name of every file and link below a folder, less its ledger."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted({path.relative_to(folder).as_posix() for path in paths} - {LEDGER})


class Ledger:
    """What octlib has written in one folder. Names are relative to it, with forward slashes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.hashes: dict[str, str] = {}
        path = folder / LEDGER
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError):  # a line that a kill cut short
                name, found = json.loads(line)
                self.hashes[name] = found

    def note(self, name: str) -> None:
        """Record a file as it is now. Lines are only added, so a killed command loses none."""
        self.hashes[name] = content_hash(self.folder / name)
        with (self.folder / LEDGER).open("a", encoding="ascii", newline="\n") as file:
            file.write("\n" + json.dumps([name, self.hashes[name]]))

    def owns(self, name: str, unlisted: Collection[str] = ()) -> bool:
        """Whether the file is there, as octlib wrote it. Of the `unlisted`, no hash need be known."""
        path = self.folder / name
        if path.is_symlink() or not path.is_file():
            return False
        return self.hashes[name] == content_hash(path) if name in self.hashes else name in unlisted


def _first_free(folder: Path) -> int:
    return next(n for n in count(1) if not (folder / f"kept-{n}").exists())


class Keeper:
    """Writes single files in a folder, from any thread. One that octlib does not own moves to `kept-<n>/`.

    Args:
        unlisted: files that octlib wrote before it kept ledgers.
    """

    def __init__(self, folder: Path, unlisted: Collection[str] = ()) -> None:
        self.folder = folder
        self.unlisted = unlisted
        self.ledger = Ledger(folder)
        self._first_free = _first_free(folder)
        self._lock = Lock()

    def is_theirs(self, name: str) -> bool:
        """Whether the file is there, and not as octlib wrote it."""
        return (self.folder / name).exists() and not self.ledger.owns(name, self.unlisted)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a scratch path, which takes the name if the block succeeds."""
        with atomic(self.folder / name) as draft:
            yield draft
            if self.is_theirs(name) and content_hash(self.folder / name) != content_hash(draft):
                self.remove(name)
        with self._lock:
            self.ledger.note(name)

    def remove(self, name: str) -> None:
        """Delete a file of octlib's, or move a person's away."""
        path = self.folder / name
        if not self.is_theirs(name):
            path.unlink(missing_ok=True)
            return
        places = (self.folder / f"kept-{n}" / name for n in count(self._first_free))
        target = next(place for place in places if not place.exists())
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
        print(_KEPT.format(path, target))


@contextmanager
def replacing(folder: Path, unlisted: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder, which replaces what octlib wrote in `folder` if the block succeeds.

    Every other file stays. If a new file takes its name, it moves to `kept-1/`, `kept-2/` and so on.
    `unlisted` is as for `Keeper`.
    """
    folder = folder.resolve()
    with atomic(folder) as draft:
        draft.mkdir()
        yield draft
        written = Ledger(draft)
        for name in files_in(draft):
            written.note(name)
        before = Ledger(folder)
        kept = f"kept-{_first_free(folder)}"
        for name in files_in(folder):
            if before.owns(name, unlisted):
                continue
            target = draft / name
            if target.exists():
                target = draft / kept / name
                print(_KEPT.format(folder / name, folder / kept / name))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, target, follow_symlinks=False)
