"""The volumes read last. A volume is often asked for once for each of its slices."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock

from octlib.data.types import Scan

_BUDGET_BYTES = 256_000_000
_ALWAYS_KEPT = 2
_MOST_KEPT = 32
_FEW_FILES = 64
_SECOND_NS = 10**9
_TICK_NS = 20_000_000

Stamp = tuple[int, ...]


@dataclass
class _Kept:
    """A volume, the state of its files when it was read, and the time until which it needs no check."""

    scan: Scan
    stamps: dict[Path, Stamp]
    trusted_until: float = 0

    @property
    def size(self) -> int:
        return self.scan.pixels.nbytes + (0 if self.scan.mask is None else self.scan.mask.nbytes)

    def is_current(self) -> bool:
        """Many files are checked so seldom that it takes a tenth of the time. A few are checked always."""
        started = time.monotonic()
        if started < self.trusted_until:
            return True
        current = all(_stamp(path) == stamp for path, stamp in self.stamps.items())
        if current and len(self.stamps) > _FEW_FILES:
            self.trusted_until = started + 10 * (time.monotonic() - started)
        return current


@cache
def _store() -> tuple[dict[Hashable, _Kept], Lock]:
    """Oldest first. It is behind a function, so that what it holds enters no `digest` of the readers."""
    return {}, Lock()


def remembered(key: Hashable, read: Callable[[], Scan], files: Callable[[], list[Path]]) -> Scan:
    """What `read` gives, from memory while its `files` are unchanged. A volume is read-only."""
    store, lock = _store()
    with lock:
        kept = store.pop(key, None)
    if not (kept and kept.is_current()):
        started = time.time_ns()
        scan = read()
        if scan.pixels.ndim == 2:
            return scan
        for array in (scan.pixels, scan.mask):
            if array is not None:
                array.flags.writeable = False
        kept = _Kept(scan, {path: _stamp(path) for path in files()})
        if any(_is_fresh(changed, started) for stamp in kept.stamps.values() for changed in stamp[:2]):
            return scan
    with lock:
        store[key] = kept
        while _is_over_budget(store):
            del store[next(iter(store))]
    return kept.scan


def _stamp(path: Path) -> Stamp:
    """The times of a file's last changes, then its size and identity. Empty if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _is_fresh(changed: int, read: int) -> bool:
    """Whether a file could change again and keep this time. Some disks count in steps of two seconds."""
    tick = _TICK_NS if changed % _SECOND_NS else 2 * _SECOND_NS
    return read - tick < changed < time.time_ns() + tick


def _is_over_budget(store: dict[Hashable, _Kept]) -> bool:
    size = sum(kept.size for kept in store.values())
    return len(store) > _MOST_KEPT or (len(store) > _ALWAYS_KEPT and size > _BUDGET_BYTES)
