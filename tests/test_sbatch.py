"""OCTLIB_SLURM, read without a cluster. tests/slurm submits to one."""

import pytest

from octlib.errors import OctlibError
from octlib.training import sbatch, slurm

LIMITS = {
    "90": 90,
    "90:01": 91,
    "8:00:00": 480,
    "2-12": 3600,
    "1-0:30": 1470,
    "1-01:01:01": 1502,
    "0": 0,
    "unlimited": 0,
}


def test_every_form_of_a_time_limit_becomes_minutes():
    assert {limit: sbatch.minutes(limit) for limit in LIMITS} == LIMITS


@pytest.mark.parametrize("limit", ["8h", "1:2:3:4", "-5", "1.5"])
def test_another_form_is_refused(limit):
    with pytest.raises(OctlibError, match="--time=8:00:00"):
        sbatch.minutes(limit)


@pytest.mark.parametrize(
    ("option", "default"),
    [("--mem-per-cpu=4G", "mem"), ("--mem-per-gpu=4G", "mem"), ("--cpus-per-gpu=2", "cpus-per-task")],
)
def test_no_default_is_sent_beside_an_option_that_it_clashes_with(monkeypatch, option, default):
    monkeypatch.setenv("OCTLIB_SLURM", "")
    assert default in sbatch.options()
    monkeypatch.setenv("OCTLIB_SLURM", option)
    assert default not in sbatch.options()


def test_flags_and_quoted_values_are_kept(monkeypatch):
    monkeypatch.setenv("OCTLIB_SLURM", "--exclusive --comment='a = b' --mem=4G")
    assert {"exclusive": True, "comment": "a = b", "mem": "4G"}.items() <= sbatch.options().items()


@pytest.mark.parametrize("wrong", ["-p gpu", "--partition gpu", "--mem=", "--comment='a", "--array=0-3"])
def test_what_cannot_be_passed_on_is_refused(monkeypatch, wrong):
    monkeypatch.setenv("OCTLIB_SLURM", wrong)
    with pytest.raises(OctlibError, match="OCTLIB_SLURM has"):
        sbatch.options()


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ("--gpus=1", "cuda"),
        ("--gpus-per-node=a100:1", "cuda"),
        ("--gres=gpu:1", "cuda"),
        ("--qos=gpu", "cpu"),
    ],
)
def test_jobs_that_ask_for_a_gpu_train_on_it_unless_the_cpu_is_named(monkeypatch, options, kind):
    monkeypatch.setenv("OCTLIB_SLURM", options)
    monkeypatch.setenv("OCTLIB_DEVICE", "cpu")
    assert slurm.device_kind() == "cpu"
    monkeypatch.delenv("OCTLIB_DEVICE")
    assert slurm.device_kind() == kind
