"""Run by scripts/slurm_test.sh, which starts the cluster that these submit to."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from torch import nn
from toys import disc_job

from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.training import slurm
from octlib.training.cache import TrainedModel
from octlib.training.grid import train_grid

pytestmark = pytest.mark.skipif("SLURM_CONF" not in os.environ, reason="needs scripts/slurm_test.sh")


@pytest.fixture(autouse=True)
def toys_on_the_nodes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path(__file__).parents[1]), *sys.path]))


def outcome(grid):
    weights = [(model.folder / "last.safetensors").read_bytes() for model in grid]
    return grid.histories().drop(columns="seconds").to_csv(), weights


def serial_outcome(jobs):
    shutil.rmtree(cache_home() / "trainings")
    return outcome(train_grid(jobs, executor="serial"))


def job_files():
    return [path for path in (cache_home() / "slurm").rglob("*") if path.is_file()]


def stalling_job(marker):
    path = str(marker)

    class Stalling(nn.Conv2d):
        """Its first epoch lasts long enough to be saved. Its second removes the file, and never ends."""

        def forward(self, x):
            if Path(path).exists() and self.training:
                self.steps = getattr(self, "steps", 0) + 1
                if self.steps == 2:
                    Path(path).unlink()
                time.sleep({1: 10.5, 2: 600}[self.steps])
            return super().forward(x)

    marker.touch()
    return disc_job(build=partial(Stalling, 1, 1, 3, padding=1), steps=1)


def queued(name, column):
    command = ["squeue", "--noheader", f"--name={name}", f"--format={column}"]
    return subprocess.check_output(command, text=True).strip()


def wait_for(condition, running):
    """Gives up by cancelling every job, so that the grid's thread ends too."""
    deadline = time.monotonic() + 180
    while not (running.done() or condition()):
        if time.monotonic() > deadline:
            jobs = subprocess.check_output(["scontrol", "show", "jobs"], text=True)
            logs = [path.read_text() for path in job_files() if path.suffix == ".out"]
            subprocess.run(["scancel", "--partition=main"])
            pytest.fail("\n".join(["Still waiting.", jobs, *logs]))
        time.sleep(0.5)


@pytest.mark.parametrize(("cause", "limit"), [("time-limit", "0:01:30"), ("pre-emption", "8:00:00")])
def test_a_requeued_job_resumes(monkeypatch, tmp_path, cause, limit):
    monkeypatch.setenv("OCTLIB_SLURM", f"--job-name={cause} --time={limit}")
    stall = tmp_path / "stall"
    jobs = [stalling_job(stall)]
    said = []
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(train_grid, jobs, said.append, "slurm")
        wait_for(lambda: not stall.exists(), running)
        if cause == "pre-emption":
            subprocess.run(["scontrol", "requeue", queued(cause, "%i")], check=True)
        wait_for(lambda: queued(cause, "%T") == "PENDING", running)
        log = next(cache_home().glob("slurm/*/*_log.out")).read_text()
        wait_for(running.done, running)
    grid = running.result()
    seconds = grid.histories().seconds
    assert seconds[0] > 10 > seconds[1]  # the first epoch is the one from before
    assert log and ("this job is timed-out" in log) == (cause == "time-limit")
    assert sum(line.startswith("training, 0 of 1 done") for line in said) > 5
    assert not job_files()
    assert outcome(grid) == serial_outcome(jobs)


def test_an_array_survives_a_failure_and_equals_the_serial_grid(monkeypatch):
    class FromACell(nn.Conv2d):
        pass

    monkeypatch.setenv("OCTLIB_SLURM", "--time=8:00:00 --mem-per-cpu=2G --oversubscribe")
    jobs = [disc_job(0), disc_job(1, partial(FromACell, 1, 1, 3, padding=1))]
    with pytest.raises(OctlibError, match="toy: The loss stopped being finite"):
        train_grid([disc_job(2, rate=1e30), *jobs], executor="slurm")
    said = []
    found = outcome(train_grid(jobs, said.append, "slurm"))
    assert said[-1].startswith("2 trainings: 0 run now")
    (log,) = job_files()
    assert log.name.endswith("_0_0_log.out") and "The loss stopped being finite" in log.read_text()
    assert found == serial_outcome(jobs)


def test_a_cancelled_job_fails_on_a_cluster_without_accounting(monkeypatch):
    monkeypatch.setenv("OCTLIB_SLURM", "--job-name=cancelled --hold")
    monkeypatch.setattr(slurm, "_QUEUE_SECONDS", 1)
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(train_grid, [disc_job(0), disc_job(1)], print, "slurm")
        wait_for(lambda: queued("cancelled", "%i"), running)
        time.sleep(4)
        assert not running.done()  # a job that waits in the queue is not lost
        subprocess.run(["scancel", "--name=cancelled"], check=True)
        with pytest.raises(OctlibError, match="before it had a result"):
            running.result(timeout=60)


def test_what_sbatch_refuses_is_passed_on(monkeypatch):
    monkeypatch.setenv("OCTLIB_SLURM", "--exclusive --partition=absent")
    with pytest.raises(OctlibError, match=r"(?s)sbatch refused.*invalid partition"):
        train_grid([disc_job()], executor="slurm")
    assert not job_files()


def test_a_job_that_is_to_have_a_gpu_stops_without_one(monkeypatch):
    monkeypatch.delenv("OCTLIB_DEVICE")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(slurm, "device_kind", lambda: "cuda")  # this cluster has no GPU to ask for
    model = TrainedModel.of(disc_job(), "cuda")
    ((_, error),) = slurm.through_slurm([model], lambda: None)
    assert "The job on node needs a GPU" in str(error) and not model.done()
