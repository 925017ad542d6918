"""Three ways to carry out a grid's trainings. Each yields every order's index and its error, if any."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal

import torch

from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.inference.device import pick_device
from octlib.training.cache import Order

Executor = Literal["serial", "gpus", "slurm"]
Outcomes = Iterator[tuple[int, Exception | None]]
_SLURM_DEFAULTS = {"time": 24 * 60, "mem": "16G", "job_name": "octlib"}


def _attempt(order: Order, on_epoch: Callable[[int], None] = lambda epoch: None) -> Exception | None:
    try:
        order.carry_out(on_epoch)
    except Exception as error:
        return error
    return None


def serially(orders: Mapping[int, Order], on_epoch: Callable[[int, int], None]) -> Outcomes:
    for index, order in orders.items():
        yield index, _attempt(order, partial(on_epoch, index))


class _Elsewhere:
    """An attempt in another process. It uses as many threads as this one, so a CPU rounds the same way."""

    def __init__(self) -> None:
        self.threads = torch.get_num_threads()

    def __call__(self, order: Order) -> Exception | None:
        torch.set_num_threads(self.threads)
        return _attempt(order)

    def checkpoint(self, order: Order) -> Any:
        """submitit calls this on pre-emption or at the time limit, and queues the job again."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, order)


def _devices() -> list[str]:
    named = os.environ.get("OCTLIB_DEVICES", "").replace(",", " ").split()
    if devices := named or [f"cuda:{index}" for index in range(torch.cuda.device_count())]:
        return devices
    raise OctlibError(
        "The executor 'gpus' found no CUDA device. Use 'serial', or list some in OCTLIB_DEVICES."
    )


def on_each_device(orders: Mapping[int, Order]) -> Outcomes:
    """A fresh process for each training, one at a time on each device, so that a crash takes only its own."""
    from joblib.externals.loky import ProcessPoolExecutor

    devices = _devices()
    free = SimpleQueue[str]()
    for device in devices:
        free.put(device)

    def attempt(index: int) -> tuple[int, Exception | None]:
        device = free.get()
        try:
            with ProcessPoolExecutor(1, env={"OCTLIB_DEVICE": device}) as process:
                return index, process.submit(_Elsewhere(), orders[index]).result()
        except Exception as error:
            return index, error
        finally:
            free.put(device)

    threads = ThreadPoolExecutor(len(devices))
    try:
        yield from (
            done.result() for done in as_completed([threads.submit(attempt, index) for index in orders])
        )
    finally:
        threads.shutdown(cancel_futures=True)


def _slurm_options() -> dict[str, str]:
    """`OCTLIB_SLURM` holds sbatch's long options, as in `--partition=gpu --gpus=1 --time=4:00:00`."""
    words = shlex.split(os.environ.get("OCTLIB_SLURM", ""))
    if wrong := [word for word in words if "=" not in word]:
        raise OctlibError(f"OCTLIB_SLURM has '{wrong[0]}'. Write each option as --name=value.")
    return {name.lstrip("-").replace("-", "_"): value for name, _, value in (w.partition("=") for w in words)}


def through_slurm(orders: Mapping[int, Order]) -> Outcomes:
    """One job array. Its logs go to `slurm/` in the cache, which the nodes must share."""
    import submitit

    try:
        cluster = submitit.SlurmExecutor(cache_home().absolute() / "slurm", max_num_timeout=20)
    except RuntimeError:
        raise OctlibError(
            "The executor 'slurm' found no srun. Run on a cluster's login node, or use 'serial'."
        ) from None
    options = _slurm_options()
    defaults = {**_SLURM_DEFAULTS, "cpus_per_task": torch.get_num_threads()}
    cluster.update_parameters(
        **{name: options.pop(name, value) for name, value in defaults.items()}, additional_parameters=options
    )
    jobs = dict(zip(cluster.map_array(_Elsewhere(), orders.values()), orders, strict=True))
    try:
        for job in submitit.helpers.as_completed(list(jobs), poll_frequency=1):
            yield jobs.pop(job), job.exception() or job.result()
    finally:
        for job in jobs:
            job.cancel(check=False)


def device_kind(executor: Executor) -> str:
    """The kind of device that the trainings will run on, which a login node does not have itself."""
    if executor == "gpus":
        return torch.device(_devices()[0]).type
    if executor == "slurm":
        asked = (
            name.startswith("gpus") or (name == "gres" and "gpu" in v) for name, v in _slurm_options().items()
        )
        return "cuda" if any(asked) else "cpu"
    return pick_device().type
