"""What a notebook tells its user, and the runner passes on to the terminal."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path


def predict_command(model: Path) -> str:
    return shlex.join(["octlib", "predict", str(model), "MY_SCANS", "--out", "predictions"])


def status(text: str) -> None:
    """A line that the next one overwrites."""
    print(f"\r{text:<100}", end="", flush=True)


class StatusReader:
    """Takes a kernel's standard output, and passes each status line on."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self.show = show

    def write(self, text: str) -> None:
        for line in re.findall(r"\r([^\r\n]+)", text)[-1:]:
            self.show(line.strip())

    def flush(self) -> None:
        """Nothing is buffered."""
