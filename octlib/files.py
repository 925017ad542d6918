"""Where octlib keeps files, and atomic writes."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


def data_home() -> Path:
    """The folder of named data sets: `OCTLIB_DATA`, or the user's cache folder."""
    return Path(os.environ.get("OCTLIB_DATA") or user_cache_path("octlib") / "data").expanduser()


def cache_home() -> Path:
    """The folder of trainings and phantoms: `OCTLIB_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("OCTLIB_CACHE") or user_cache_path("octlib") / "cache").expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".writing-", dir=path.parent))
    draft = scratch / path.name
    old = scratch / f"{path.name}.old"
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            path.replace(old)
        draft.replace(path)
    finally:
        if old.exists() and not path.exists():  # interrupted between the two moves
            old.replace(path)
        shutil.rmtree(scratch, ignore_errors=True)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
