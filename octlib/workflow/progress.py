"""What a notebook tells its user, and the runner passes on to the terminal."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

_NOTE = "Note: "


def predict_command(model: Path) -> str:
    return shlex.join(["octlib", "predict", str(model), "MY_SCANS", "--out", "predictions"])


def status(text: str) -> None:
    """A line that the next one overwrites."""
    print(f"\r{text:<100}", end="", flush=True)


def tell(text: str) -> None:
    """A line that stays."""
    print(f"\r{_NOTE}{text:<100}", flush=True)


def as_last_shown(text: str) -> str:
    """Printed text, with each status line in its last state."""
    return "\n".join(line.rpartition("\r")[2].rstrip() for line in text.split("\n"))


class StatusReader:
    """Takes a kernel's standard output, and passes on its notes and its latest status line."""

    def __init__(self, show: Callable[[str], None], note: Callable[[str], None]) -> None:
        self.show = show
        self.note = note

    def write(self, text: str) -> None:
        for line in re.findall(r"\r([^\r\n]+)", text):
            if line.startswith(_NOTE):
                self.note(line.removeprefix(_NOTE).strip())
            else:
                self.show(line.strip())

    def flush(self) -> None:
        """Nothing is buffered."""
