import cv2
import numpy as np
import pytest

from octlib.analysis.morphometry import largest_contour, measure
from octlib.data.phantoms.octa import draw_octa, octa_phantom
from octlib.papers.lwbna.clarity import clarity
from octlib.papers.lwbna.threshold import ThresholdFAZ


def test_two_groups_of_dark_irregular_fazs_with_overlapping_sizes():
    areas = {"normal": [], "enlarged": []}
    for case in octa_phantom(30):
        scan = case.read()
        shape = measure(scan.mask, scan.spacing_mm)
        areas[case.diagnosis].append(shape.area)
        assert largest_contour(scan.mask)[1] == 0 and 0.35 < shape.circularity < 0.92
        assert scan.pixels[scan.mask > 0].mean() < 0.75 * scan.pixels.mean()
    assert [np.mean(group) for group in areas.values()] == pytest.approx([0.31, 0.44], abs=0.07)
    assert max(areas["normal"]) > min(areas["enlarged"])


def test_a_stored_phantom_is_the_drawn_one_whatever_the_sets_size():
    for size in (3, 5):
        assert np.array_equal(octa_phantom(size).cases[2].read().pixels, draw_octa(2).pixels)


def test_clarity_falls_with_noise_and_scan_lines_and_ignores_gain():
    image, random = draw_octa(0).pixels.astype(np.float32), np.random.default_rng(0)
    assert clarity(image * 257) == pytest.approx(clarity(image), rel=1e-3)
    assert clarity(image + random.normal(0, 20, image.shape)) < 0.7 * clarity(image)
    assert clarity(image + random.normal(0, 20, (256, 1))) < 0.7 * clarity(image)
    assert clarity(np.zeros((9, 9))) == 0


def test_the_threshold_method_finds_the_faz_at_any_resolution():
    data = octa_phantom(5)
    method, scan = ThresholdFAZ.tuned(data.subset(data.cases[1:])), data.cases[0].read()
    large = type(scan)(cv2.resize(scan.pixels, (512, 512)))
    for mask in (method(scan), method(large)[::2, ::2]):
        assert 2 * (mask & scan.mask).sum() / (mask.sum() + scan.mask.sum()) > 0.8
