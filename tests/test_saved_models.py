import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from torch import nn
from toys import NETWORK, RECIPE, disc_scan, discs, striped_volume

from octlib.data.splits import holdout
from octlib.errors import OctlibError
from octlib.inference.saved import load
from octlib.prepare.view import Resize
from octlib.training.data import TrainingData
from octlib.training.grid import train_grid
from octlib.training.job import Job

RELEASED = Path(__file__).parent / "released"


def trained(build):
    data = TrainingData(holdout(discs(12), 0.2, 0.2), Resize(32, (0.32, 0.32)))
    job = Job(model="toy", build=build, data=data, recipe=RECIPE)
    return train_grid([job], lambda _: None).one(model="toy")


def test_a_saved_model_predicts_the_same_with_its_own_preprocessing(tmp_path):
    run, scans = trained(NETWORK), [disc_scan(50, 64), disc_scan(51, 32)]
    run.save(tmp_path / "model", "fixed epochs")
    before, after = run.predictor("fixed epochs"), load(tmp_path / "model")
    assert (after.preprocessing, after.classes) == (before.preprocessing, ("disc",))
    for scan, planes, mask in zip(scans, before.probabilities(scans), after.masks(scans), strict=True):
        assert mask.shape == scan.pixels.shape and np.array_equal(planes.argmax(axis=0), mask)
        assert planes.sum(axis=0) == pytest.approx(1)


def test_a_network_from_a_cell_opens_as_onnx_or_can_be_passed_in(tmp_path):
    build = partial(nn.Conv2d, 1, 1, 3, padding=1)
    run = trained(build)
    run.save(tmp_path / "model", "early stopping")
    scans = [disc_scan(50, 64), disc_scan(51)]
    sides = (
        model.probabilities(scans) for model in (load(tmp_path / "model"), run.predictor("early stopping"))
    )
    for theirs, ours in zip(*sides, strict=True):
        assert theirs == pytest.approx(ours, abs=1e-5)
    (tmp_path / "model/network.onnx").unlink()
    with pytest.raises(OctlibError, match="Pass an instance"):
        load(tmp_path / "model")
    assert load(tmp_path / "model", build()).network.weight.equal(run.network("early stopping").weight)


def test_a_classifier_in_format_2_still_opens():
    found = load(RELEASED / "model-2").probabilities(map(striped_volume, (90, 91)))
    assert [probabilities.argmax() for probabilities in found] == [0, 1]


def test_format_1_still_opens():
    scan = disc_scan(99)
    (mask,) = load(RELEASED / "model-1").masks([scan])
    assert np.mean(mask == scan.mask) > 0.95


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 99}, "Upgrade octlib"), ({"network": {"name": "eval", "arguments": {}}}, "not a whole")],
)
def test_a_foreign_description_is_refused(tmp_path, change, cause):
    description = json.loads((RELEASED / "model-1/model.json").read_text()) | change
    (tmp_path / "model.json").write_text(json.dumps(description))
    with pytest.raises(OctlibError, match=cause):
        load(tmp_path)
