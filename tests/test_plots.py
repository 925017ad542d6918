import numpy as np
import pandas as pd
import pytest

from octlib.errors import OctlibError
from octlib.papers.swin_unetr.figures import efficiency
from octlib.viz.boxes import boxes
from octlib.viz.estimates import forest

ESTIMATES = pd.DataFrame(
    {"model": ["a", "b"], "estimate": [0.5, 0.3], "low": [0.1, np.nan], "high": [0.6, np.nan], "count": 9}
)

COSTS = {name: [1, 2] for name in ("parameters", "gmac", "training_gb", "minutes")}


def drawn(figure, axis):
    """The coordinates of the markers, and those of the plain lines."""
    found = {True: set(), False: set()}
    for line in figure.axes[0].lines:
        values = np.array(line.get_data()[axis], float)
        found[line.get_marker() not in ("None", "")].update(values[np.isfinite(values)].tolist())
    return found[True], found[False]


def test_seaborn_draws_the_estimates_and_intervals_that_it_is_given():
    markers, lines = drawn(forest(ESTIMATES.assign(panel="p"), {}, "model", "panel", ""), axis=0)
    assert markers == {0.5, 0.3} and lines >= {0.1, 0.6}
    markers, _ = drawn(efficiency(ESTIMATES.assign(dice=ESTIMATES.estimate, **COSTS)), axis=1)
    assert markers == {0.5, 0.3}


def test_boxes_show_every_case_the_same_way_twice_and_name_a_missing_column():
    cases = pd.DataFrame({"model": "a", "dice": [0.1, 0.5, 0.9, np.nan]})
    first, second = (boxes(cases, {}).axes[0].collections[0].get_offsets() for _ in range(2))
    assert first[:, 0].tolist() == [0.1, 0.5, 0.9] and np.array_equal(first, second)
    with pytest.raises(OctlibError, match="no column 'dice'"):
        boxes(cases[["model"]], {})
