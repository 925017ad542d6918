"""Ways to carry out a grid's trainings on this machine.

Each yields every model with its error, if any, and calls `tick` now and then so that progress can be shown.
"""

import os
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from queue import SimpleQueue

import torch

from octlib import pool
from octlib.errors import OctlibError, OutOfMemoryError
from octlib.inference.device import pick_device
from octlib.training.cache import TrainedModel

Outcomes = Iterator[tuple[TrainedModel, Exception | None]]
_MOST_ON_A_GPU = 4


def attempt(model: TrainedModel, tick: Callable[[], None] = lambda: None) -> Exception | None:
    """Train on one thread. An error comes back without its frames, which would keep their tensors alive."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        model.train(lambda epoch: tick())
    except Exception as error:
        if not isinstance(error, OctlibError):
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
        error.__context__ = error.__cause__ = None
        return error.with_traceback(None)
    finally:
        torch.set_num_threads(threads)
        torch.cuda.empty_cache()
    return None


def serially(models: Sequence[TrainedModel], tick: Callable[[], None]) -> Outcomes:
    for model in models:
        yield model, attempt(model, tick)


def _as_they_finish(futures: Mapping[Future, TrainedModel], tick: Callable[[], None]) -> Iterator[Future]:
    waiting = set(futures)
    while waiting:
        finished, waiting = wait(waiting, timeout=1, return_when=FIRST_COMPLETED)
        yield from finished
        tick()


def _worker_count(models: Sequence[TrainedModel]) -> int:
    """As many as the cores and the memory allow. Small trainings share a GPU."""
    device = pick_device()
    if min(len(models), pool.cores()) == 1 or device.type not in ("cpu", "cuda"):
        return 1
    gigabytes = max(model.job.gigabytes() for model in models)
    if device.type == "cpu":
        return pool.fitting(gigabytes)
    free = torch.cuda.mem_get_info(device)[0] / 1e9
    return min(_MOST_ON_A_GPU, max(1, int(free / gigabytes)), pool.fitting(4))


def in_pool(models: Sequence[TrainedModel], tick: Callable[[], None]) -> Outcomes:
    """In workers, the longest first. What a worker cannot do, or has no room for, is then trained here."""
    count = _worker_count(models)
    left = list(models)
    if count > 1:
        left.sort(key=lambda model: -model.job.epoch_pixels() * model.job.recipe.epochs)
        with pool.workers(count) as executor:
            futures = {executor.submit(attempt, model): model for model in left}
            for future in _as_they_finish(futures, tick):
                if isinstance(future.exception(), BrokenExecutor):
                    raise OctlibError(f"{pool.STOPPED} A rerun goes on from the checkpoints.")
                if not future.exception() and not isinstance(
                    future.result(), pool.DifferentCodeError | OutOfMemoryError
                ):
                    left.remove(futures[future])
                    yield futures[future], future.result()
    yield from serially(left, tick)


def devices() -> list[str]:
    named = os.environ.get("OCTLIB_DEVICES", "").replace(",", " ").split()
    if found := named or [f"cuda:{index}" for index in range(torch.cuda.device_count())]:
        return found
    raise OctlibError("The executor 'gpus' found no CUDA device. Use 'pool', or list some in OCTLIB_DEVICES.")


def on_each_device(models: Sequence[TrainedModel], tick: Callable[[], None]) -> Outcomes:
    """A fresh process for each training, one at a time on each device, so that a crash takes only its own."""
    from joblib.externals.loky import ProcessPoolExecutor

    free = SimpleQueue[str]()
    for device in devices():
        free.put(device)

    def on_a_free_device(model: TrainedModel) -> Exception | None:
        device = free.get()
        try:
            with ProcessPoolExecutor(1, env=pool.ENVIRONMENT | {"OCTLIB_DEVICE": device}) as process:
                error: Exception | None = process.submit(attempt, model).result()
                return error
        except Exception as crash:
            return crash
        finally:
            free.put(device)

    threads = ThreadPoolExecutor(len(devices()))
    try:
        futures = {threads.submit(on_a_free_device, model): model for model in models}
        for future in _as_they_finish(futures, tick):
            yield futures[future], future.result()
    finally:
        threads.shutdown(cancel_futures=True)
