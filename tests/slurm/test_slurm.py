"""Run by scripts/slurm_test.sh, which starts the cluster that these submit to."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from torch import nn
from toys import disc_job

from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.training.grid import train_grid

pytestmark = pytest.mark.skipif("SLURM_CONF" not in os.environ, reason="needs scripts/slurm_test.sh")


@pytest.fixture(autouse=True)
def toys_on_the_nodes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))


def tables(jobs, executor):
    grid = train_grid(jobs, lambda _: None, executor)
    weights = [(run.training.folder / "last.safetensors").read_bytes() for run in grid]
    return grid.histories().drop(columns="seconds"), weights


def assert_equals_serial(found, jobs, monkeypatch, tmp_path):
    monkeypatch.setenv("OCTLIB_CACHE", str(tmp_path / "serial"))
    histories, weights = tables(jobs, "serial")
    pd.testing.assert_frame_equal(found[0], histories, check_exact=True)
    assert found[1] == weights


def test_an_array_survives_a_failure_and_equals_the_serial_grid(monkeypatch, tmp_path):
    class FromACell(nn.Conv2d):
        pass

    jobs = [disc_job(0), disc_job(1, partial(FromACell, 1, 1, 3, padding=1))]
    with pytest.raises(OctlibError, match=r"(?s)1 of 3 trainings failed.*DivergedError"):
        train_grid([disc_job(2, rate=1e30), *jobs], lambda _: None, "slurm")
    jobs.append(disc_job(2))
    found = tables(jobs, "slurm")
    assert len(list(cache_home().glob("slurm/*_log.out"))) == 3 + 1
    assert_equals_serial(found, jobs, monkeypatch, tmp_path)


def test_a_preempted_job_resumes(monkeypatch, tmp_path):
    stall = tmp_path / "stall"
    stall.touch()

    class Stalling(nn.Conv2d):
        """While the file exists, its first epoch lasts long enough to be saved, and its second never ends."""

        def forward(self, x):
            if Path(marker).exists() and self.training:
                self.steps = getattr(self, "steps", 0) + 1
                time.sleep({1: 10.5, 2: 600}[self.steps])
            return super().forward(x)

    marker, jobs = str(stall), [disc_job(build=partial(Stalling, 1, 1, 3, padding=1), steps=1)]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(tables, jobs, "slurm")
        while not (running.done() or list(cache_home().glob("trainings/*/checkpoint.safetensors"))):
            time.sleep(0.2)
        stall.unlink()
        (job,) = subprocess.check_output(["squeue", "--noheader", "--format=%i"], text=True).split()
        subprocess.run(["scontrol", "requeue", job], check=True)
        while not running.done():  # SLURM would hold a requeued job back for two minutes
            subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now"], capture_output=True)
            time.sleep(1)
    seconds = train_grid(jobs, lambda _: None).histories().seconds
    assert seconds[0] > 10 > seconds[1]  # the first epoch is the one from before
    assert_equals_serial(running.result(), jobs, monkeypatch, tmp_path)
