import time
from functools import partial

import pandas as pd
import pytest
import torch
from torch import nn
from toys import disc_job

from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.training.grid import train_grid
from octlib.workflow import runner
from octlib.bench.budget import train_until


def tables(grid):
    return grid.histories().drop(columns="seconds")


def test_a_process_for_each_device_equals_the_serial_grid(tmp_path, monkeypatch):
    jobs = [disc_job(seed) for seed in (0, 1, 0)]
    serial = tables(train_grid(jobs, lambda _: None))
    monkeypatch.setenv("OCTLIB_CACHE", str(tmp_path / "other"))
    monkeypatch.setenv("OCTLIB_DEVICES", "cpu,cpu")
    said = []
    pd.testing.assert_frame_equal(tables(train_grid(jobs, said.append, "gpus")), serial, check_exact=True)
    assert said[-2] == "2/2 trainings finished, 0 failed"


def test_a_failure_loses_no_other_job_and_a_rerun_does_only_what_is_missing():
    with pytest.raises(OctlibError, match=r"(?s)1 of 3 trainings failed.*DivergedError"):
        train_grid([disc_job(0), disc_job(1, rate=1e30), disc_job(2)], lambda _: None)
    said = []
    train_grid([disc_job(0), disc_job(1), disc_job(2)], said.append)
    assert {line.split(" (")[0] for line in said[:-1]} == {"training 2/3"}


class Greedy(nn.Conv2d):
    def forward(self, x):
        raise torch.OutOfMemoryError


def test_running_out_of_memory_names_the_parameter():
    with pytest.raises(OctlibError, match="Lower the parameter batch_size"):
        train_grid([disc_job(build=partial(Greedy, 1, 1, 1))], lambda _: None)


def test_a_dry_run_lists_the_grid_and_leaves_nothing(tmp_path, capsys):
    changes = {
        "volumes": "72",
        "pretrain_volumes": "12",
        "image_size": "16",
        "vit_patch": "16,2",
        "seeds": "1",
    }
    runner.run(["vlfat"], "quick", "phantom", changes, tmp_path / "runs", publish=False, dry=True)
    assert "vlfat, quick: 15 trainings" in capsys.readouterr().out
    assert not (tmp_path / "runs").exists() and not cache_home().exists()


def test_a_budget_stops_and_the_next_one_goes_on(tmp_path):
    work = "lwbna", "phantom", "quick", "fixed epochs", tmp_path, "Unet_AB_64_Upsampling_Add"
    assert not train_until(time.time(), *work) and not list(tmp_path.glob("*/cases.csv"))
    assert train_until(time.time() + 600, *work)
    assert set(pd.read_csv(tmp_path / "lwbna-phantom-quick/cases.csv").model) == {work[-1]}
