"""`octlib gpu`: what is worth doing first with a GPU, within a time budget."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from octlib.bench.budget import train_until
from octlib.bench.harness import ROWS
from octlib.declaration import paper
from octlib.errors import MissingDataError, OctlibError, Report
from octlib.files import atomic
from octlib.inference.device import device_name, pick_device, require_gpu
from octlib.papers.lwbna.names import LWBNA
from octlib.training.cache import Stopping
from octlib.workflow.declared import declared
from octlib.workflow.runner import NOTEBOOK_FOLDER

Checks = dict[str, list[str]]
"""The arguments of `python -m` for each test or benchmark, by name."""


class _Comparison(NamedTuple):
    """A notebook's main experiment, or one `model` of it."""

    notebook: str
    data: str
    stopping: Stopping
    model: str | None = None


_TESTS = Path(__file__).parents[2] / "tests" / "test_devices.py"
_COMPARISONS = [
    _Comparison("lwbna", "socta", "fixed epochs", LWBNA),
    _Comparison("swin_unetr", "unal", "early stopping"),
]
_SHARE_FOR_CHECKS = 1 / 3


def _checks(out: Path) -> Checks:
    checks = {}
    if _TESTS.exists():
        checks["tests"] = ["pytest", "-q", str(_TESTS)]
    else:
        print("The tests are left out: they come with a clone of the repository.")
    for row in ROWS:
        checks[f"bench-{row}"] = ["octlib", "bench", row, "--json", str(out / f"bench-{row}.json")]
    return checks


def _check_until(deadline: float, checks: Checks, out: Path, report: Report) -> Checks:
    """Run those that have no log of a pass. Returns the ones that there was no time for."""
    left = {name: words for name, words in checks.items() if not (out / f"{name}.log").exists()}
    for name in list(left):
        if time.time() >= deadline:
            break
        print(f"Running {name}", flush=True)
        command = [sys.executable, "-m", *left[name]]
        try:
            done = subprocess.run(command, capture_output=True, timeout=deadline - time.time())
        except subprocess.TimeoutExpired:
            break
        print(done.stdout.decode(errors="replace"))
        failure_log = out / f"{name}.failed.log"
        failure_log.unlink(missing_ok=True)
        with atomic(failure_log if done.returncode else out / f"{name}.log") as draft:
            draft.write_bytes(done.stdout + done.stderr)
        if done.returncode:
            report(f"{name}: see {failure_log}")
        del left[name]
    return left


def _compare_until(deadline: float, comparison: _Comparison, profile: str, out: Path, report: Report) -> bool:
    """Returns False if time ran out."""
    notebook, data, stopping, model = comparison
    if time.time() >= deadline:
        return False
    try:
        names = declared(NOTEBOOK_FOLDER / f"{notebook}.ipynb", {"profile": profile, "data": data})
        jobs = [job for job in names["jobs"] if job.experiment == "main" and model in (None, job.model)]
        folder = out / f"{notebook}-{data}-{profile}"
        return train_until(deadline, jobs, stopping, names["measures"], folder, report)
    except MissingDataError as absent:
        print(f"{notebook} is left out. {absent}")
    except Exception as error:
        report(f"{notebook}: {type(error).__name__}: {error}")
    return True


def run(minutes: float, out: Path, profile: str) -> bool:
    """The tests, the benchmarks, then trainings on real data. Returns whether it got to the end.

    Whatever fails, the rest still runs, and the error at the end lists the failures.
    """
    began = time.time()
    deadline = began + 60 * minutes
    require_gpu("octlib gpu")
    for comparison in _COMPARISONS:
        paper(comparison.notebook).settings.checked(profile, {})
    print(f"Device: {device_name(pick_device())}")

    failures: list[str] = []
    left = _check_until(began + 60 * minutes * _SHARE_FOR_CHECKS, _checks(out), out, failures.append)
    trained = all(_compare_until(deadline, each, profile, out, failures.append) for each in _COMPARISONS)
    left = _check_until(deadline, left, out, failures.append)
    finished = trained and not left
    if failures:
        ending = "All else is done." if finished else "Time is up."
        raise OctlibError("\n".join([f"{ending} These failed, and a rerun tries them again:", *failures]))
    return finished
