"""Worker processes of one thread each.

Small networks train faster side by side than each on several threads, and one thread always rounds the same
way, so no result depends on the number of cores.
"""

import gc
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from pathlib import Path
from pickle import PicklingError
from typing import TypeVar

from octlib.digest import digest
from octlib.errors import OctlibError

Item = TypeVar("Item")
Result = TypeVar("Result")

ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # glibc otherwise returns each large tensor to the system, and faults it in again at the next step.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}
GC_THRESHOLD = 100_000
"""At its default, Python's collector walks torch and pandas again and again while they are imported."""
STOPPED = "A worker stopped, perhaps for lack of memory. Set OCTLIB_WORKERS=1, or lower batch_size."
_WORTH_SECONDS = 2.0
_IDLE_SECONDS = 300


class DifferentCodeError(OctlibError):
    """A worker's code is not the notebook's, as when a cell has patched the library."""


def cores() -> int:
    """How many workers may run: `OCTLIB_WORKERS`, or the cores that this process may use."""
    from joblib import cpu_count

    wanted = os.environ.get("OCTLIB_WORKERS") or str(cpu_count())
    if not wanted.isdecimal() or int(wanted) < 1:
        raise OctlibError(f"OCTLIB_WORKERS is '{wanted}'. Set it to a number of processes, such as 4.")
    return int(wanted)


def room_for(gigabytes: float) -> int:
    """How many processes of this size the available memory holds."""
    import psutil

    return int(psutil.virtual_memory().available / 1e9 / gigabytes)


def fitting(gigabytes: float) -> int:
    """How many workers of this size the cores and the available memory allow; at least one."""
    return max(1, min(cores(), room_for(gigabytes)))


@contextmanager
def workers(count: int) -> Iterator[Executor]:
    """Workers stay for the next call, unless this block fails or is interrupted."""
    from joblib.externals.loky import get_reusable_executor

    ours = {name: value for name, value in os.environ.items() if name.startswith("OCTLIB_")}
    environment = ENVIRONMENT | ours | {"OCTLIB_WORKERS": "1", "PWD": str(Path.cwd())}
    executor = get_reusable_executor(
        count, timeout=_IDLE_SECONDS, env=environment, initializer=gc.set_threshold, initargs=(GC_THRESHOLD,)
    )
    try:
        yield executor
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise


def belongs_here(future: Future) -> bool:
    """Whether a worker could not do this as the notebook's own process would."""
    return isinstance(future.exception(), PicklingError | DifferentCodeError)


def _each(function: Callable[[Item], Result], code: str, items: list[Item]) -> list[Result]:
    if digest(function) != code:
        raise DifferentCodeError
    return [function(item) for item in items]


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], gigabytes: float = 2
) -> list[Result]:
    """`function` of each item, in order. Work that proves too short to be worth workers is done here."""
    items = list(items)
    count = fitting(gigabytes)
    began = time.monotonic()
    results: list[Result] = []
    while len(results) < len(items):
        left = len(items) - len(results)
        spent = time.monotonic() - began
        if min(count, left) > 1 and spent > 0.2 and left * spent > _WORTH_SECONDS * len(results) > 0:
            return results + _in_workers(function, items[len(results) :], count)
        results.append(function(items[len(results)]))
    return results


def _in_workers(function: Callable[[Item], Result], items: list[Item], count: int) -> list[Result]:
    size = max(1, len(items) // (8 * count))
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    code = digest(function)
    results: list[Result] = []
    try:
        with workers(count) as executor:
            futures = [executor.submit(_each, function, code, chunk) for chunk in chunks]
            for chunk, future in zip(chunks, futures, strict=True):
                results += map(function, chunk) if belongs_here(future) else future.result()
    except BrokenExecutor:
        raise OctlibError(STOPPED) from None
    return results
