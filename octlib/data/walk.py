"""The files below a folder, through links too."""

import errno
import os
import re
from collections import deque
from pathlib import Path

from octlib.errors import Report

MAX_DEPTH = 64
_LITTER = ("__macosx", "thumbs.db", "desktop.ini", "lost+found", "$recycle.bin", "system volume information")


def natural_order(path: Path) -> list[str | int]:
    """A sort key under which 2.tif precedes 10.tif."""
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).lower()))
    ]


def walk(root: Path, report: Report, deep: bool = True) -> list[Path]:
    """The files in natural order, less hidden ones and what operating systems add.

    A loop, an unreadable folder and one that is too deep are reported. A second link to one folder is not
    followed, and is listed as if it were a file.
    """
    files = []
    problems: list[str] = []
    seen = set()
    waiting = deque([root] if root.is_dir() else [])
    while waiting:
        folder = waiting.popleft()
        real = folder.resolve()
        if real in seen:
            files.append(folder)
            continue
        seen.add(real)
        for entry in _entries(folder, problems.append):
            path = folder / entry.name
            if not _is_folder(entry):
                files.append(path)
            elif not deep:
                continue
            elif entry.is_symlink() and _loops(path, root):
                problems.append(f"{path} is a link that leads round in a loop. Remove it.")
            elif len(path.parts) - len(root.parts) > MAX_DEPTH:
                top = root / path.relative_to(root).parts[0]
                problems.append(f"{top} holds folders over {MAX_DEPTH} deep. Move its scans nearer the top.")
            elif entry.is_symlink():
                waiting.append(path)  # last, so that a folder is found under its own name first
            else:
                waiting.appendleft(path)
    for problem in dict.fromkeys(problems):
        report(problem)
    return sorted(files, key=natural_order)


def _entries(folder: Path, report: Report) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            kept = [e for e in entries if not e.name.startswith(".") and e.name.lower() not in _LITTER]
    except OSError as error:
        report(f"{folder} cannot be listed ({error.strerror}). Make it readable, or move it away.")
        return []
    return sorted(kept, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """A link that leads only to itself counts as one."""
    try:
        return entry.is_dir()
    except OSError as error:
        return error.errno == errno.ELOOP


def _loops(link: Path, root: Path) -> bool:
    """Whether a link leads to itself, or to a folder that holds any on the way to it."""
    if not link.exists():
        return True
    target = link.resolve()
    way = (root / parent for parent in link.relative_to(root).parents)
    return any(folder.resolve().is_relative_to(target) for folder in way)
