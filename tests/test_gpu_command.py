"""`octlib gpu`, on the CPU, with toys in place of its checks and its notebooks."""

import time
from dataclasses import replace

import pandas as pd
import pytest
from toys import disc_job

from octlib.bench import budget, gpu
from octlib.errors import MissingDataError, OctlibError, refuse

PASSES = ["timeit", "-n1", "pass"]
FAILS = ["timeit", "-n1", "1 / 0"]
HANGS = ["timeit", "-n1", "import time; time.sleep(600)"]


def stand_ins(monkeypatch, checks, jobs):
    def declared(notebook, parameters):
        if notebook.stem == "lwbna":
            raise MissingDataError("Fetch it.")
        return {"jobs": jobs, "measures": None}

    monkeypatch.setattr(gpu, "_checks", lambda out: checks)
    monkeypatch.setattr(gpu, "declared", declared)


def scored(out):
    return set(pd.read_csv(out / "swin_unetr-unal-quick/cases.csv").model)


def test_a_failure_costs_nothing_else_and_is_tried_again(monkeypatch, tmp_path, capsys):
    diverging = replace(disc_job(rate=1e30), model="wild")
    stand_ins(monkeypatch, {"first": FAILS, "second": PASSES}, [diverging, disc_job()])
    with pytest.raises(OctlibError, match=r"(?s)All else is done.*first: see.*wild on discs.*DivergedError"):
        gpu.run(5, tmp_path, "quick")
    assert "ZeroDivisionError" in (tmp_path / "first.failed.log").read_text()
    assert scored(tmp_path) == {"toy"} and "lwbna is left out. Fetch it." in capsys.readouterr().out

    stand_ins(monkeypatch, {"first": PASSES, "second": FAILS}, [disc_job()])
    assert gpu.run(5, tmp_path, "quick")
    assert {log.name for log in tmp_path.glob("*.log")} == {"first.log", "second.log"}


def test_a_check_that_hangs_leaves_time_for_the_trainings(monkeypatch, tmp_path):
    stand_ins(monkeypatch, {"endless": HANGS}, [disc_job(epochs=1)])
    assert not gpu.run(3 / 60, tmp_path, "quick")
    assert scored(tmp_path) == {"toy"}


def test_a_training_stops_at_the_deadline_and_a_later_call_finishes_it(tmp_path):
    def train(seconds, epochs):
        jobs = [disc_job(epochs=epochs)]
        return budget.train_until(time.time() + seconds, jobs, "fixed epochs", None, tmp_path, refuse)

    assert not train(1, 10**5) and not train(0, 2) and not (tmp_path / "cases.csv").exists()
    assert train(600, 2) and list(pd.read_csv(tmp_path / "histories.csv").epoch) == [1, 2]
    assert train(0, 2)


def test_an_unknown_profile_is_refused_before_anything_runs(monkeypatch, tmp_path):
    stand_ins(monkeypatch, {"first": PASSES}, [])
    with pytest.raises(OctlibError, match="papr"):
        gpu.run(5, tmp_path, "papr")
    assert not list(tmp_path.glob("*.log"))
