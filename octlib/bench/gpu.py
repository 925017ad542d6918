"""`octlib gpu`: what is worth doing first with a GPU, within a time budget."""

import os
import subprocess
import sys
import time
from pathlib import Path

from octlib.bench.budget import train_until
from octlib.bench.harness import ROWS
from octlib.errors import MissingDataError, OctlibError
from octlib.files import atomic
from octlib.inference.device import device_name, pick_device
from octlib.training.cache import Stopping

_TESTS = Path(__file__).parents[2] / "tests" / "test_devices.py"
_TRAININGS: list[tuple[str, str, Stopping, str | None]] = [
    ("lwbna", "socta", "fixed epochs", "LWBNA_Unet"),
    ("swin_unetr", "unal", "early stopping", None),
]


def _step(words: list[str], log: Path, deadline: float) -> bool:
    """Run a Python module unless its log shows that it has passed. Returns False if time ran out."""
    if log.exists():
        return True
    print(f"Running {log.stem}", flush=True)
    try:
        done = subprocess.run(
            [sys.executable, "-m", *words],
            capture_output=True,
            text=True,
            timeout=max(0, deadline - time.time()),
        )
    except subprocess.TimeoutExpired:
        return False
    print(done.stdout)
    if done.returncode:
        raise OctlibError(f"{log.stem} failed on this device, so nothing more was run.\n{done.stderr}")
    with atomic(log) as draft:
        draft.write_text(done.stdout, encoding="utf-8")
    return True


def run(minutes: float, out: Path, profile: str) -> bool:
    """The tests, the benchmarks, then trainings on real data. Returns whether it got to the end."""
    deadline = time.time() + 60 * minutes
    if pick_device().type == "cpu" and not os.environ.get("OCTLIB_DEVICE"):
        raise OctlibError("torch finds no GPU here. To try the command on the CPU, set OCTLIB_DEVICE=cpu.")
    print(f"Device: {device_name(pick_device())}")
    steps = {
        f"bench-{row}": ["octlib", "bench", row, "--json", str(out / f"bench-{row}.json")] for row in ROWS
    }
    if _TESTS.exists():
        steps = {"tests": ["pytest", "-q", str(_TESTS)], **steps}
    else:
        print("The tests are left out: they come with a clone of the repository.")
    if not all(_step(words, out / f"{name}.log", deadline) for name, words in steps.items()):
        return False
    for notebook, data, stopping, model in _TRAININGS:
        try:
            if time.time() > deadline or not train_until(
                deadline, notebook, data, profile, stopping, out, model
            ):
                return False
        except MissingDataError as absent:
            print(f"{notebook} is left out. {absent}")
    return True
