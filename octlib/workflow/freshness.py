"""Noticing a variable or a table that was made before a parameter changed.

Whatever a cell assigns depends on the parameters that the cell read, and on those behind the variables that
it used.
"""

import dis
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any

from octlib.errors import OctlibError

Readings = set[tuple[str, Any]]
"""Parameters, each with the value that it had."""


def _globals_read(code: CodeType) -> Iterator[str]:
    """By the functions and classes inside this code."""
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        yield from (step.argval for step in dis.get_instructions(inner) if step.opname == "LOAD_GLOBAL")
        yield from _globals_read(inner)


def names_in(source: str) -> tuple[set[str], set[str]]:
    """The variables that a cell takes from other cells, and those that it assigns."""
    taken: set[str] = set()
    assigned: set[str] = set()
    try:
        code = compile(source, "cell", "exec")
    except SyntaxError:
        return taken, assigned
    for step in dis.get_instructions(code):
        if step.opname in ("STORE_NAME", "STORE_GLOBAL"):
            assigned.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval not in assigned:
            taken.add(step.argval)
    return taken | (set(_globals_read(code)) - assigned), assigned


class Freshness:
    """What each variable and file was made from. `now` gives a parameter's present value."""

    def __init__(self, now: Callable[[str], Any]) -> None:
        self.now = now
        self.made_from: dict[str, Readings] = {}
        self.read: Readings = set()
        self.used: set[str] = set()
        self.assigned: set[str] = set()

    def before_cell(self, source: str) -> None:
        self.read = set()
        self.used, self.assigned = names_in(source)

    def after_cell(self, namespace: dict[str, Any], finished: bool) -> None:
        """After a failure, a variable may still have its old value."""
        readings = self._readings(self.used)
        for name in self.assigned:
            if not _imported(namespace.get(name)):
                self.made_from[name] = readings if finished else readings | self.made_from.get(name, set())

    def note_read(self, parameter: str, value: Any) -> None:
        self.read.add((parameter, value))

    def note_written(self, file: str) -> None:
        self.made_from[file] = self._readings(self.used)

    def _readings(self, names: Iterable[str]) -> Readings:
        return self.read.union(*(self.made_from.get(name, ()) for name in names))

    def check(self, files: Iterable[str] = ()) -> None:
        """Stop if the running cell, or one of these files, rests on a value that has changed."""
        for name in sorted({*self.used, *files}):
            for parameter, value in self.made_from.get(name, ()):
                if self.now(parameter) != value:
                    raise OctlibError(
                        f"Parameter '{parameter}' is now {self.now(parameter)!r}, but `{name}` was made when "
                        f"it was {value!r}. Run again from the first cell that uses it, or run all cells."
                    )


def _imported(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return True
    return hasattr(value, "__qualname__") and getattr(value, "__module__", "__main__") != "__main__"
