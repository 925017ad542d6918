from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octlib.data.images import read_image
from octlib.data.load import load
from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.scanner import SCANNERS, SPECTRALIS, b_scan
from octlib.data.types import Scan
from octlib.papers.swin_unetr.flatten import Flatten, bruchs_membrane, region_of_interest
from octlib.prepare.retina import find_boundaries


def slab(slope, level, spacing=None):
    """A straight retina 80 rows thick, with an elliptical lesion in it."""
    rows, columns = np.indices((400, 300))
    membrane = level + slope * (columns[0] - 150)
    mask = np.hypot((rows - membrane + 40) / 20, (columns - 120) / 50) < 1
    pixels = (60 + 190 * (np.abs(rows - membrane) < 2)).astype(np.uint8)
    return Scan(pixels, spacing, mask.astype(np.uint8), np.stack([membrane - 80, membrane]))


@given(st.floats(-0.4, 0.4), st.integers(160, 320), st.sampled_from([128, 224]))
def test_a_mask_survives_flattening_and_its_inverse(slope, level, size):
    scan = slab(slope, level)
    view = Flatten(size)(scan)
    back = view.to_scan(view.coverage(scan.mask, 1)[0]) > 0.5
    assert 2 * (back & scan.mask).sum() / (back.sum() + scan.mask.sum()) > 0.985
    assert np.abs(view.image.argmax(axis=0) + 0.5 - 0.65 * size).max() < 1.5


@pytest.mark.parametrize(("spacing", "below"), [((0.0039, 0.01), 100), ((0.0039, np.nan), 100), (None, 78)])
def test_the_region_ends_390_um_below_the_membrane_or_at_a_share_of_the_height(spacing, below):
    assert region_of_interest(slab(0, 200, spacing))[0].sum(axis=0) == pytest.approx(80 + below, abs=1)


def test_nothing_is_predicted_outside_the_region():
    view = Flatten(64)(slab(0.2, 200))
    assert np.array_equal(view.to_scan(np.ones((64, 64), np.float32), outside=-1) > 0, view.region)


def test_the_membrane_passes_under_a_detachment():
    x = np.linspace(-1, 1, 512)
    membrane = 300 - 30 * x**2 + 20 * x
    rpe = membrane - 60 * (1 - (x / 0.3) ** 2).clip(0)
    least_squares = np.polyval(np.polyfit(x, rpe, 2), x)
    assert np.abs(bruchs_membrane(rpe) - membrane).mean() < 0.25 * np.abs(least_squares - membrane).mean()


@pytest.mark.parametrize("scanner", SCANNERS, ids=lambda scanner: scanner.name)
def test_the_finder_on_phantoms(scanner):
    for patient, fluid in ((1, True), (2, True), (3, False)):
        scan = b_scan(draw_eye(patient, fluid=fluid), scanner, scanner.shape[0] // 2, patient)[0]
        error_um = (
            1000 * scan.spacing_mm[0] * np.abs(find_boundaries(scan.pixels) - scan.boundaries).mean(axis=1)
        )
        assert error_um[0] < 6 and (fluid or error_um[1] < 30)


def test_icons_white_padding_and_bit_depth_do_not_move_the_boundaries():
    pixels = b_scan(draw_eye(3, fluid=False), SPECTRALIS, 24, 0)[0].pixels
    marked, padded = pixels.copy(), pixels.copy()
    for top in (20, 400):
        cv2.rectangle(marked, (20, top), (90, top + 65), 255, 2)
        cv2.putText(marked, "N   T", (5, top + 40), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255)
    padded[:30], padded[-40:] = 255, 255
    for changed in (marked, padded, pixels.astype(np.uint16) * 257):
        assert np.abs(find_boundaries(changed) - find_boundaries(pixels)).mean() < 0.5


def test_gaps_in_a_files_boundaries_are_found_and_a_blank_scan_passes():
    scan = b_scan(draw_eye(3, fluid=False), SPECTRALIS, 24, 0)[0]
    gappy = replace(scan, boundaries=np.where(np.arange(512) < 100, np.nan, scan.boundaries))
    assert np.mean(region_of_interest(gappy)[0] != region_of_interest(scan)[0]) < 0.01
    assert np.isfinite(Flatten(64)(Scan(np.zeros((50, 70), np.uint8))).image).all()


def test_the_ilm_of_a_real_scan(real):
    folder = real("layers")
    reference = np.loadtxt(folder / "boundaries.csv", delimiter=",")[0]
    assert np.abs(find_boundaries(read_image(folder / "circle.png"))[0] - reference).mean() < 3


def test_the_region_keeps_unals_lesions_and_ignores_its_icon(real):
    real("unal")
    scans = [case.read() for case in load("unal")]
    regions = [region_of_interest(scan)[0] for scan in scans]
    lesion = np.array(
        [(np.sum(s.mask[r] > 0), np.sum(s.mask > 0)) for s, r in zip(scans, regions, strict=True)]
    )
    assert lesion[:, 0].sum() / lesion[:, 1].sum() >= 0.99 and np.mean(regions) < 0.5

    icon = cv2.dilate((np.percentile([s.pixels for s in scans[::8]], 10, axis=0) > 90).astype(np.uint8), None)
    assert 300 < icon.sum() < 5000
    for scan, region in zip(scans[::8], regions[::8], strict=True):
        without = Scan(cv2.inpaint(scan.pixels, icon, 3, cv2.INPAINT_TELEA))
        assert np.mean(region_of_interest(without)[0] != region) < 0.02
