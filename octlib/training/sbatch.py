"""What SLURM jobs ask for: `OCTLIB_SLURM`, which holds sbatch's long options."""

import math
import os
import re
import shlex
from typing import Any

from octlib.errors import OctlibError

_DEFAULTS = {"time": "24:00:00", "mem": "16G", "cpus-per-task": "1", "job-name": "octlib"}
_REPLACES = {"mem-per-cpu": "mem", "mem-per-gpu": "mem", "cpus-per-gpu": "cpus-per-task"}
_TAKEN = ("array", "error", "output", "signal", "wrap")
_EXAMPLE = "--partition=gpu --gpus=1 --time=8:00:00 --exclusive"


def options() -> dict[str, Any]:
    """The user's options over our defaults, by name. A flag's value is True."""
    try:
        words = shlex.split(os.environ.get("OCTLIB_SLURM", ""))
    except ValueError:
        raise OctlibError("OCTLIB_SLURM has a quotation mark that is never closed.") from None
    given: dict[str, Any] = {}
    for word in words:
        if not re.fullmatch(r"--[a-z][a-z-]*(=.+)?", word):
            raise OctlibError(f"OCTLIB_SLURM has '{word}'. Write long options, as in '{_EXAMPLE}'.")
        name, _, value = word.removeprefix("--").partition("=")
        if name in _TAKEN:
            raise OctlibError(f"OCTLIB_SLURM has --{name}, which octlib sets itself. Leave it out.")
        given[name] = value or True
    replaced = [_REPLACES.get(name) for name in given]  # sbatch refuses these side by side
    return {name: value for name, value in _DEFAULTS.items() if name not in replaced} | given


def asks_for_gpu() -> bool:
    return any(
        name.startswith("gpus") or (name in ("gres", "tres-per-task") and "gpu" in str(value))
        for name, value in options().items()
    )


def minutes(limit: str) -> int:
    """A time limit in any of sbatch's forms, rounded up as sbatch does. 0 is no limit."""
    if limit.upper() in ("UNLIMITED", "INFINITE"):
        return 0
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", limit):
        raise OctlibError(
            f"OCTLIB_SLURM has the time limit '{limit}'. Write minutes, hours:minutes:seconds or "
            "days-hours, as in --time=8:00:00."
        )
    numbers = [int(number) for number in re.split("[-:]", limit)]
    if "-" in limit:
        seconds_each = [86400, 3600, 60, 1]
    elif len(numbers) == 3:
        seconds_each = [3600, 60, 1]
    else:
        seconds_each = [60, 1]
    return math.ceil(sum(n * each for n, each in zip(numbers, seconds_each, strict=False)) / 60)
