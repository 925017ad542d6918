"""A grid's trainings as a SLURM array."""

import getpass
import os
import shutil
import subprocess
import time
import traceback
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.inference.device import pick_device, require_gpu
from octlib.training import sbatch
from octlib.training.cache import TrainedModel
from octlib.training.executors import Outcomes, attempt

_MOST_REQUEUES = 20
_QUEUE_SECONDS = 30


def device_kind() -> str:
    """The kind of device that the jobs will have, which a login node does not have itself."""
    if os.environ.get("OCTLIB_DEVICE"):
        return pick_device().type
    return "cuda" if sbatch.asks_for_gpu() else "cpu"


@dataclass(frozen=True)
class _OnANode:
    """A training that submitit queues again on pre-emption or at the time limit."""

    device_kind: str

    def __call__(self, model: TrainedModel) -> Exception | None:
        if self.device_kind == "cpu":  # even if the node has a GPU
            os.environ["OCTLIB_DEVICE"] = "cpu"
        error: Exception | None
        try:
            require_gpu(f"The job on {os.environ.get('SLURMD_NODENAME', 'its node')}")
            error = attempt(model)
        except OctlibError as no_gpu:
            error = no_gpu
        if error:
            traceback.print_exception(error)  # into the log
        return error

    def checkpoint(self, model: TrainedModel) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, model)


def _submit(models: Sequence[TrainedModel], folder: Path) -> list[Any]:
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    options = sbatch.options()
    minutes = sbatch.minutes(str(options.pop("time")))  # submitit can requeue only with a number
    if not shutil.which("srun"):
        raise OctlibError("The executor 'slurm' found no srun. Run on a cluster's login node, or use 'pool'.")
    cluster = SlurmExecutor(folder, max_num_timeout=_MOST_REQUEUES)
    cluster.update_parameters(
        time=minutes,
        signal_delay_s=min(90, 10 * minutes),  # how long before its limit a job requeues itself
        stderr_to_stdout=True,
        additional_parameters={name.replace("-", "_"): value for name, value in options.items()},
    )
    try:
        return cluster.map_array(_OnANode(device_kind()), models)
    except FailedJobError as refusal:
        raise OctlibError(f"sbatch refused the jobs. Check OCTLIB_SLURM.\n{refusal}") from None


def _clear(folder: Path, kept: list[Path]) -> None:
    for path in folder.glob("*"):
        if path not in kept:
            with suppress(OSError):  # a network file system holds on to a file that is still open
                path.unlink()
    with suppress(OSError):
        folder.rmdir()


class _Queue:
    """Notices jobs that have gone without a result, which submitit does only on a cluster with accounting."""

    def __init__(self) -> None:
        self.looked = time.monotonic()
        self.absent: set[str] = set()

    def lost(self, jobs: Sequence[Any]) -> list[Any]:
        """Those that were absent twice in a row, as a result can be slow to cross a network file system."""
        if time.monotonic() - self.looked < _QUEUE_SECONDS:
            return []
        self.looked = time.monotonic()
        command = ["squeue", "--all", "--array", "--noheader", "--format=%i", f"--user={getpass.getuser()}"]
        listed = subprocess.run(command, capture_output=True, text=True)
        before = self.absent
        self.absent = (
            set() if listed.returncode else {job.job_id for job in jobs} - set(listed.stdout.split())
        )
        return [job for job in jobs if job.job_id in before & self.absent]


def through_slurm(models: Sequence[TrainedModel], tick: Callable[[], None]) -> Outcomes:
    """One job array. Its files go under `slurm/` in the cache, where only the logs of failures stay."""
    folder = cache_home().absolute() / "slurm" / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
    waiting = {}
    failure_logs = []
    queue = _Queue()
    try:
        waiting = dict(zip(_submit(models, folder), models, strict=True))
        while waiting:
            time.sleep(1)
            for job in [job for job in waiting if job.done()]:
                if error := job.exception() or job.result():
                    failure_logs.append(job.paths.stdout)
                yield waiting.pop(job), error
            for job in queue.lost(list(waiting)):
                failure_logs.append(job.paths.stdout)
                words = f"SLURM ended job {job.job_id} before it had a result. See {job.paths.stdout}."
                yield waiting.pop(job), OctlibError(words)
            tick()
    finally:
        for job in waiting:
            job.cancel(check=False)
        _clear(folder, failure_logs)
