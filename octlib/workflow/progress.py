"""A status line that a notebook overwrites in place, and that the runner shows in the terminal."""

import re
from collections.abc import Callable


def status(text: str) -> None:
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
