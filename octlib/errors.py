"""The error for everything that a user can put right."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class OctlibError(Exception):
    """Bad input or a failed run. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of the library's frames."""
        return [f"{type(self).__name__}: {self}"]


class MissingDataError(OctlibError):
    """A named data set is not on this machine. The message says how to get it."""


class UnsuitableDataError(OctlibError):
    """A data set lacks what a notebook needs."""


class OutOfMemoryError(OctlibError):
    """A training did not fit its device."""


class DivergedError(OctlibError):
    """A training's loss stopped being finite."""


def unknown(kind: str, name: str, known: Iterable[str]) -> OctlibError:
    """The error for a misspelt name, with the nearest valid one."""
    names = sorted(known)
    near = get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(names)}."
    return OctlibError(f"Unknown {kind} '{name}'. {hint}")


Report = Callable[[str], None]
"""Takes a problem's message, and either raises it or notes it so that all problems can be listed at once."""


def refuse(message: str) -> None:
    raise OctlibError(message) from None


@contextmanager
def reporting(report: Report) -> Iterator[None]:
    try:
        yield
    except OctlibError as error:
        report(str(error))


class MissingTableError(OctlibError):
    """A stored run lacks one of its tables."""


class MissingColumnError(OctlibError):
    """A table lacks a column that a function needs."""
