import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
import torch
from torch import nn
from toys import disc_job

from octlib import pool
from octlib.errors import OctlibError
from octlib.models.unet import UNet
from octlib.training import executors
from octlib.training.grid import train_grid

TESTS = Path(__file__).parent


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setenv("OCTLIB_WORKERS", "2")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(TESTS), *sys.path]))


def outcome(grid):
    weights = [(model.folder / "last.safetensors").read_bytes() for model in grid]
    return grid.histories().drop(columns="seconds").to_csv(), weights


def from_a_cell():
    scope = {"__name__": "__main__", "nn": nn}
    exec("class Mine(nn.Conv2d):\n  def forward(self, x): return 2 * super().forward(x)", scope)
    return partial(scope["Mine"], 1, 1, 3, padding=1)


def test_every_executor_gives_the_same_weights_also_for_a_class_from_a_cell(
    two_workers, tmp_path, monkeypatch
):
    jobs = [disc_job(0), disc_job(1, from_a_cell())]
    serial = outcome(train_grid(jobs, executor="serial"))
    monkeypatch.setenv("OCTLIB_DEVICES", "cpu,cpu")
    monkeypatch.setattr(
        executors, "serially", lambda models, tick: [pytest.fail("not in a worker") for _ in models]
    )
    for executor in ("pool", "gpus"):
        monkeypatch.setenv("OCTLIB_CACHE", str(tmp_path / executor))
        assert outcome(train_grid(jobs, executor=executor)) == serial


def test_a_library_that_a_cell_has_patched_is_not_trained_unpatched(two_workers, tmp_path, monkeypatch):
    monkeypatch.setattr(UNet, "forward", lambda self, x: self.head(self.encoder[0](x)))
    jobs = [disc_job(0), disc_job(1)]
    pooled = outcome(train_grid(jobs))
    monkeypatch.setenv("OCTLIB_CACHE", str(tmp_path / "serial"))
    assert pooled == outcome(train_grid(jobs, executor="serial"))


def test_slow_work_goes_to_workers_and_keeps_its_order(two_workers):
    def slowly(item):
        time.sleep(0.25)
        return item, os.getpid()

    items, processes = zip(*pool.in_parallel(slowly, range(10)), strict=True)
    assert items == tuple(range(10)) and set(processes[1:]).isdisjoint([os.getpid()])
    assert set(pool.in_parallel(lambda _: os.getpid(), range(10))) == {os.getpid()}


def test_no_more_workers_start_than_memory_allows(two_workers):
    available = psutil.virtual_memory().available / 1e9
    assert [pool.fitting(available * share) for share in (0.01, 0.8, 5)] == [2, 1, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_progress_counts_down_and_an_interrupt_stops_the_workers(two_workers):
    script = (
        "import toys; from octlib.training.grid import train_grid;"
        "jobs = [toys.disc_job(seed, epochs=10**5) for seed in (0, 1)];"
        "train_grid(jobs, lambda text: print(text, flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("training, 0 of 2 done, about"))
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        process.wait(20)
    _, alive = psutil.wait_procs(workers, 10)
    assert len(workers) >= 2 and all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


def test_a_failure_loses_no_other_job_and_a_rerun_does_only_what_is_missing():
    with pytest.raises(OctlibError, match="toy: The loss stopped being finite"):
        train_grid([disc_job(0), disc_job(1, rate=1e30), disc_job(2)], lambda _: None)
    said = []
    train_grid([disc_job(0), disc_job(1), disc_job(2)], said.append)
    assert said[-1].startswith("3 trainings: 1 run now")


class Greedy(nn.Conv2d):
    def forward(self, x):
        raise torch.OutOfMemoryError


def test_running_out_of_memory_names_the_parameter():
    with pytest.raises(OctlibError, match="Lower the parameter batch_size"):
        train_grid([disc_job(build=partial(Greedy, 1, 1, 1))], lambda _: None)
