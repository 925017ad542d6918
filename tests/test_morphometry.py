import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipe
from toys import disc

from octlib.analysis.morphometry import largest_contour, measure


@given(st.floats(15, 60), st.floats(0.5, 1), st.floats(0, np.pi))
def test_ellipses_of_any_size_and_angle(major, ratio, angle):
    y, x = np.indices((140, 140)) - 69.7
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    shape = measure(np.hypot(along / major, across / (major * ratio)) <= 1, (0.01, 0.01))
    assert shape.area == pytest.approx(np.pi * major**2 * ratio * 1e-4, rel=0.02)
    assert shape.perimeter == pytest.approx(4 * major * ellipe(1 - ratio**2) * 0.01, rel=0.02)


def test_a_square():
    mask = np.pad(np.ones((80, 80), bool), 5)
    shape = measure(mask)
    assert shape.area == 6400
    assert (shape.perimeter, shape.circularity) == pytest.approx((320, np.pi / 4), rel=0.025)


def test_a_disc_on_oblong_pixels():
    y, x = np.indices((200, 100))
    shape = measure(np.hypot((y - 99.5) * 0.005, (x - 49.5) * 0.01) <= 0.4, (0.005, 0.01))
    assert (shape.area, shape.perimeter, shape.circularity) == pytest.approx(
        (0.16 * np.pi, 0.8 * np.pi, 1), rel=0.02
    )


def test_islands_and_holes_are_extra_contours():
    whole = disc(100, 25)
    region, extra = largest_contour((whole & ~disc(100, 5)) | disc(100, 4, (10, 10)))
    assert extra == 2 and np.array_equal(region, whole)


def test_an_empty_mask_and_a_single_pixel():
    mask = np.zeros((9, 9), bool)
    assert measure(mask).area == 0 and np.isnan(measure(mask).circularity)
    mask[4, 4] = True
    assert measure(mask).area == 1 and measure(mask).circularity == 1
