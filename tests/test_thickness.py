import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octlib.analysis.thickness import HALF_RPE_MM, anatomical, bruchs_membrane, sector_means


def grid(slices, columns, field=(6, 6)):
    down, across = (
        (np.arange(n) + 0.5 - n / 2) * side / n for n, side in zip((slices, columns), field, strict=True)
    )
    return *np.meshgrid(down, across, indexing="ij"), (field[0] / slices, field[1] / columns)


@given(st.integers(49, 200), st.integers(128, 600))
def test_a_bowls_sectors_have_their_closed_form(slices, columns):
    down, across, spacing = grid(slices, columns)
    means = sector_means(down**2 + across**2, spacing)
    rings = {"central": (0, 0.5), "inner": (0.5, 1.5), "outer": (1.5, 3)}
    assert len(means) == 9 and next(iter(means)) == "central"
    for name, mean in means.items():
        inner, outer = rings[name.split("_")[0]]
        slack = 0.01 * 2 * outer  # the map is sampled every 0.02 mm: half a step, at the steepest slope
        assert mean == pytest.approx((inner**2 + outer**2) / 2, abs=slack)


def test_each_side_is_where_its_name_says():
    down, across, spacing = grid(128, 512)
    centroid = 2 / 3 * (1.5**3 - 0.5**3) / (1.5**2 - 0.5**2) * np.sin(np.pi / 4) / (np.pi / 4)
    for ramp, sides in ((down, ("first", "last", "left")), (across, ("left", "right", "first"))):
        found = [sector_means(ramp, spacing)[f"inner_{side}"] for side in sides]
        assert found == pytest.approx([-centroid, centroid, 0], abs=0.01)


def test_only_what_can_be_known_is_given():
    *_, spacing = grid(25, 512, field=(4.4, 6))
    means = sector_means(np.full((25, 512), 300), spacing)
    assert [name for name, mean in means.items() if np.isnan(mean)] == ["outer_first", "outer_last"]
    assert sector_means(np.full((25, 512), 300), (np.nan, 0.01)) == {"scan": 300}
    assert [anatomical("inner_left", eye) for eye in ("", "OD", "OS")] == [
        "inner_left",
        "inner_temporal",
        "inner_nasal",
    ]
    assert anatomical("outer_first", "OD") == "outer_first"
    assert anatomical("outer_first", first_slice="inferior") == "outer_inferior"


def test_bruchs_membrane_keeps_its_curve_under_a_ped():
    x = np.linspace(-1, 1, 400)
    floor = 200 - 30 * x**2 + 10 * x
    rpe = floor - 60 * (1 - ((x - 0.2) / 0.4) ** 2).clip(0)
    rows = np.arange(300)[:, None]
    found = bruchs_membrane(rpe - HALF_RPE_MM / 0.004, (rpe < rows) & (rows < floor), 0.004)
    assert abs(found - floor).max() < 0.5
