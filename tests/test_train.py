"""`octlib train`."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from toys import diagnosis_job, disc_job, discs, striped_volume, write, write_discs

import octlib
from octlib.data.phantoms.macula import fluid_phantom
from octlib.data.phantoms.octa import draw_octa
from octlib.data.types import Case, Dataset
from octlib.errors import OctlibError
from octlib.trainer import train as trainer
from octlib.trainer.budget import Budget
from octlib.training import checkpoint, fit
from octlib.training.grid import train_grid
from octlib.workflow.tables import read_table


@pytest.fixture(autouse=True)
def in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lasting(monkeypatch, epochs, steps):
    monkeypatch.setattr(trainer, "budget", lambda *_: Budget(epochs, steps, threads=1))


def generous_tracings(count=10):
    """Two eyes a patient, by a grader who draws far outside the zone."""
    for seed in range(count):
        scan = draw_octa(seed)
        name = f"p{seed // 2}/{seed}.png"
        write(Path("study/images", name), scan.pixels)
        write(Path("study/masks", name), cv2.dilate(scan.mask * 255, np.ones((13, 13))))
    return "study"


def test_it_learns_a_graders_style_and_the_model_predicts_without_torch(monkeypatch, capsys):
    lasting(monkeypatch, 2, 30)
    model = octlib.train(generous_tracings())
    scores = model.scores.set_index("model").estimate
    assert scores["trained model"] > scores["starting model"] + 0.05
    assert "starting from faz" in capsys.readouterr().out
    model.save("mine")
    splits = read_table("mine/splits.csv")
    assert splits.groupby("group").role.nunique().max() == 1 and set(splits.role) == {
        "train",
        "validation",
        "test",
    }

    script = "import sys, octlib.cli\nsys.modules.update(torch=None)\noctlib.cli.main()"
    subprocess.run([sys.executable, "-c", script, "predict", "mine", "study", "--out", "out"], check=True)
    (mask,) = model.masks([octlib.read_scan("study/images/p0/0.png")])
    assert read_table("out/measurements.csv").area_px[0] == pytest.approx(mask.sum(), rel=0.01)

    model.save("mine")
    assert not Path("mine-earlier-1").exists()
    weights = Path("mine/network.onnx").read_bytes()
    lasting(monkeypatch, 1, 1)
    further = octlib.train("study", start="mine")
    further.save("mine")
    assert further.scores.set_index("model").estimate["starting model"] == pytest.approx(
        scores["trained model"]
    )
    assert (
        Path("mine-earlier-1/network.onnx").read_bytes() == weights != Path("mine/network.onnx").read_bytes()
    )


def test_the_same_call_resumes_after_an_interruption(monkeypatch):
    train_grid([disc_job()], lambda _: None).one().save("start")
    monkeypatch.setattr(checkpoint.State, "seconds_between_saves", lambda self: 0)
    begun = []
    whole_epoch = fit._train_epoch

    def noting(state, examples, arrays, recipe, device):
        begun.append((recipe.epochs, len(state.history)))
        if stop and len(state.history) == 2:
            stop.clear()
            raise KeyboardInterrupt
        return whole_epoch(state, examples, arrays, recipe, device)

    stop = [True]
    monkeypatch.setattr(fit, "_train_epoch", noting)
    monkeypatch.setattr("octlib.training.job.fit", None)  # or the cache key would cover this test's lists
    with pytest.raises(KeyboardInterrupt):
        octlib.train(discs(12), "start", minutes=0.03)
    begun.clear()
    model = octlib.train(discs(12), "start", minutes=0.03)
    assert begun == [(4, 2), (4, 3)] and model.classes == ("disc",)


def test_lesion_classes_start_from_the_ones_that_they_overlap(monkeypatch, capsys):
    lasting(monkeypatch, 1, 2)
    data = fluid_phantom(24, coarser=3)
    names = ("cyst", "srf", "dome")
    data = replace(data, classes=names, cases=tuple(replace(case, labelled=names) for case in data))
    model = octlib.train(data)
    assert "cyst from its IRF; srf from its SRF; dome from its PED" in capsys.readouterr().out
    model.save("mine")
    table = octlib.predict("mine", data.subset(data.cases[:1]), "out").table
    assert table.label.tolist() == list(names) and set(table.flag) == {"phantom model"}
    scores = model.scores.pivot_table("estimate", "label", "model")
    assert scores["trained model"].tolist() == pytest.approx(scores["starting model"].tolist(), abs=0.25)
    with pytest.raises(OctlibError, match="one region in en face"):
        octlib.train(data, "faz")


def test_diagnoses_from_scratch_and_from_a_notebooks_model(monkeypatch):
    lasting(monkeypatch, 2, 20)
    cases = (Case(f"v{i}", f"v{i}", partial(striped_volume, i), diagnosis="ab"[i % 2]) for i in range(30))
    data = Dataset("stripes", tuple(cases), ())
    model = octlib.train(data)
    assert model.scores.set_index("label").estimate["AUC"] == 1
    model.save("mine")
    table = octlib.predict("mine", data.subset(data.cases[:2]), "out").table
    assert table.diagnosis.tolist() == table.given_diagnosis.tolist() == ["a", "b"]
    assert table.uncertainty.tolist() == pytest.approx((2 * table.p_a * table.p_b).tolist(), abs=1e-6)

    train_grid([diagnosis_job()], lambda _: None).one().save("start")
    assert set(octlib.train(data, "start").scores.model) == {"starting model", "trained model"}


def test_what_cannot_work_is_refused_before_training(monkeypatch):
    monkeypatch.setattr(trainer, "budget", pytest.fail)
    write_discs(Path("study"), 2)
    Path("list.csv").write_text("image\nstudy/images/0.png\nstudy/images/1.png\n")
    for words, arguments in {
        "needs 3": ["study"],
        "neither masks nor diagnoses": ["list.csv"],
        "no masks for faz": ["list.csv", "faz"],
        "is not a model": ["study", "study"],
        "--minutes": ["study", None, 0],
    }.items():
        with pytest.raises(OctlibError, match=words):
            octlib.train(*arguments)
    done = subprocess.run(
        [sys.executable, "-m", "octlib", "train", "study", "--out", "study"], capture_output=True, text=True
    )
    assert "study exists and is not a model" in done.stderr
