import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai.metrics import compute_average_surface_distance, compute_hausdorff_distance
from sklearn.metrics import recall_score
from toys import disc

from octlib.analysis.intervals import contrast_interval
from octlib.analysis.overlap import counts, sensitivity, specificity
from octlib.data.phantoms.macula import fluid_phantom
from octlib.papers.swin_unetr.flatten import Flatten
from octlib.papers.swin_unetr.lesions import lesions, surface_distances
from octlib.papers.swin_unetr.tables import size_quartile
from octlib.papers.swin_unetr.windowed import WindowedSegmenter


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(st.integers(3, 12), st.integers(10, 38), st.integers(10, 38))
def test_surface_distances_are_monais(radius, row, column):
    truth, predicted = disc(50, 9) | disc(50, 3, (8, 8)), disc(50, radius, (row, column))
    pair, spacing = [torch.from_numpy(mask)[None, None] for mask in (predicted, truth)], (0.5, 2.0)
    expected = {
        "assd": compute_average_surface_distance(*pair, True, symmetric=True, spacing=spacing).item(),
        "hd95": compute_hausdorff_distance(*pair, True, percentile=95, spacing=spacing).item(),
    }
    assert surface_distances(truth, predicted, spacing) == pytest.approx(expected, rel=1e-4)


def test_two_single_pixels_are_their_distance_apart():
    truth, predicted = np.zeros((2, 20, 20), bool)
    truth[2, 3] = predicted[8, 5] = True
    assert surface_distances(truth, predicted, (0.5, 2.0)) == pytest.approx({"assd": 5, "hd95": 5})


def test_a_miss_has_no_distance():
    assert np.isnan(list(surface_distances(disc(9, 3), disc(9, -1)).values())).all()


def test_each_lesion_is_found_or_not_on_its_own():
    truth, predicted = np.zeros((2, 20, 40), bool)
    truth[:10, :10], truth[15:, :4], truth[:10, 20:30] = True, True, True
    predicted[0, :10], predicted[0, 20:29] = True, True
    assert sorted(lesions(truth, predicted)) == [(20, False), (100, False), (100, True)]
    assert lesions(predicted & False, predicted) == []


def test_sensitivity_and_specificity_are_recalls():
    truth, predicted = np.random.default_rng(0).random((2, 200)) < 0.3
    row = pd.DataFrame([counts(truth, predicted)])
    assert [specificity(row)[0], sensitivity(row)[0]] == pytest.approx(
        recall_score(truth, predicted, average=None)
    )


def test_quartiles_rank_within_a_class_and_skip_empty_references():
    sizes = np.array([0, *range(1, 9), *range(100, 900, 100)])
    cases = pd.DataFrame(
        {"model": "m", "label": ["a"] * 9 + ["b"] * 8, "tp": 0, "fp": 0, "fn": sizes, "tn": 1000 - sizes}
    )
    assert size_quartile(cases.assign(seed=0)).fillna(0).tolist() == [0, *[1, 1, 2, 2, 3, 3, 4, 4] * 2]


def test_a_contrast_between_unpaired_rows():
    cases = pd.DataFrame({"group": range(40), "x": [1.0, 2, 5, 8] * 10})
    found = contrast_interval(cases[cases.x > 3], cases[cases.x < 3], "x")
    assert found.low < found.estimate == 5 < found.high
    assert contrast_interval(cases[cases.x > 9], cases[cases.x < 3], "x").n == 0


def test_a_network_that_trained_on_squares_is_tested_on_squares():
    network = torch.nn.Conv2d(1, 2, 1)
    scan = fluid_phantom(1, coarser=4).cases[0].read()
    whole, windowed = (WindowedSegmenter(network, Flatten(96), ("a",), side) for side in (0, 64))
    seen = set()
    windowed.fast.register_forward_pre_hook(lambda _, inputs: seen.add(inputs[0].shape[2:]))
    found, expected = (next(model.probabilities([scan])) for model in (windowed, whole))
    assert seen == {(64, 64)} and found == pytest.approx(expected, abs=1e-4)
