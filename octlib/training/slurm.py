"""A grid's trainings as a SLURM array."""

import os
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.training.cache import TrainedModel
from octlib.training.executors import Outcomes, attempt

_DEFAULTS = {"time": 24 * 60, "mem": "16G", "job_name": "octlib", "cpus_per_task": 1}


class _Requeued:
    """A training that submitit queues again on pre-emption or at the time limit."""

    def __call__(self, model: TrainedModel) -> Exception | None:
        return attempt(model)

    def checkpoint(self, model: TrainedModel) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, model)


def _options() -> dict[str, str]:
    """`OCTLIB_SLURM` holds sbatch's long options, as in `--partition=gpu --gpus=1 --time=4:00:00`."""
    words = shlex.split(os.environ.get("OCTLIB_SLURM", ""))
    if wrong := [word for word in words if "=" not in word]:
        raise OctlibError(f"OCTLIB_SLURM has '{wrong[0]}'. Write each option as --name=value.")
    return {name.lstrip("-").replace("-", "_"): value for name, _, value in (w.partition("=") for w in words)}


def through_slurm(models: Sequence[TrainedModel], tick: Callable[[], None]) -> Outcomes:
    """One job array. Its logs go to `slurm/` in the cache, which the nodes must share."""
    import submitit

    try:
        cluster = submitit.SlurmExecutor(cache_home().absolute() / "slurm", max_num_timeout=20)
    except RuntimeError:
        raise OctlibError(
            "The executor 'slurm' found no srun. Run on a cluster's login node, or use 'serial'."
        ) from None
    options = _options()
    cluster.update_parameters(
        **{name: options.pop(name, value) for name, value in _DEFAULTS.items()}, additional_parameters=options
    )
    jobs = dict(zip(cluster.map_array(_Requeued(), models), models, strict=True))
    try:
        for job in submitit.helpers.as_completed(list(jobs), poll_frequency=1):
            yield jobs.pop(job), job.exception() or job.result()
            tick()
    finally:
        for job in jobs:
            job.cancel(check=False)


def device_kind() -> str:
    """The kind of device that the jobs will have, which a login node does not have itself."""
    asked = (name.startswith("gpus") or (name == "gres" and "gpu" in v) for name, v in _options().items())
    return "cuda" if any(asked) else "cpu"
