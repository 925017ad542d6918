"""Writing single files into a folder that a person also works in."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Lock

from octlib.apply.marker import MARKER
from octlib.files import atomic
from octlib.owned import Ledger, content_hash


class Keeper:
    """Writes in one folder, from any thread. What octlib does not own moves to `kept-<n>/`, out of harm."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = Ledger(folder)
        self._first_free = next(n for n in count(1) if not (folder / f"kept-{n}").exists())
        self._lock = Lock()

    def is_theirs(self, name: str) -> bool:
        """Whether the file is there, and not as octlib wrote it."""
        return (self.folder / name).exists() and not self.ledger.owns(name, unlisted=[MARKER])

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
        print(f"{path} may hold your own work, so it is kept as {target}.")
