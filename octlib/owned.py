"""One rule for every folder of output: octlib replaces or deletes only what it wrote and nobody has changed.

A hidden ledger in the folder has a line for each file that octlib wrote, with the hash of its content.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from octlib.files import atomic

LEDGER = ".octlib-files"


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

    def owns(self, name: str) -> bool:
        """Whether the file is there, as octlib wrote it."""
        path = self.folder / name
        if name not in self.hashes or path.is_symlink() or not path.is_file():
            return False
        return self.hashes[name] == content_hash(path)


@contextmanager
def replacing(folder: Path, unlisted: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder, which replaces what octlib wrote in `folder` if the block succeeds.

    Every other file stays. If a new file takes its name, it moves to `kept-1/`, `kept-2/` and so on.

    Args:
        unlisted: the files that count as octlib's if the folder has no ledger.
    """
    folder = folder.resolve()
    with atomic(folder) as draft:
        draft.mkdir()
        yield draft
        written = Ledger(draft)
        for name in files_in(draft):
            written.note(name)
        before = Ledger(folder)
        trusted = set() if before.hashes else set(unlisted)
        kept = next(f"kept-{n}" for n in count(1) if not (folder / f"kept-{n}").exists())
        for name in files_in(folder):
            if name in trusted or before.owns(name):
                continue
            target = draft / name
            if target.exists():
                target = draft / kept / name
                print(f"{folder / name} is not as octlib wrote it. It is kept in {kept}/.")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, target, follow_symlinks=False)
