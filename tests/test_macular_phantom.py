import cv2
import numpy as np
import pytest

from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.macula import fluid_phantom, rnfl_phantom
from octlib.data.phantoms.scanner import SPECTRALIS, volume
from octlib.data.survey import coverage


def test_lesions_cover_what_the_paper_reports_and_go_down_to_tiny():
    data = fluid_phantom(2000, coarser=4)
    covered = 100 * coverage(data.subset(data.cases[::4]))  # a scan from each of 500 patients
    assert covered[covered > 0].mean().tolist() == pytest.approx([0.95, 1.23, 2.66], rel=0.2)
    assert (covered[covered > 0].min() < 0.05).all() and 0.03 < (covered.sum(axis=1) == 0).mean() < 0.3


def test_patients_have_two_visits_on_one_scanner_with_its_geometry():
    cases = fluid_phantom(12).cases
    assert [case.group for case in cases] == ["p000"] * 4 + ["p001"] * 4 + ["p002"] * 4
    found = {
        case.vendor: (case.read().pixels.shape, round(case.read().spacing_mm[0], 4)) for case in cases[::4]
    }
    assert found == {
        "Cirrus": ((1024, 512), 0.002),
        "Spectralis": ((496, 512), 0.0039),
        "Topcon": ((885, 512), 0.0026),
    }


def test_lesions_are_bodies_in_anatomical_order_that_lift_the_retina():
    patient = next(p for p in range(99) if (eye := draw_eye(p)).oedema and eye.srf and eye.ped)
    scanner = SPECTRALIS.sampling((49, 124, 128))
    wet, dry = (volume(draw_eye(patient, fluid=fluid), scanner, 0) for fluid in (True, False))
    rows, lesion = np.arange(124)[None, :, None], wet.mask > 0
    assert not (lesion & ((rows < wet.boundaries[0][:, None]) | (rows > wet.boundaries[1][:, None]))).any()
    assert np.array_equal(wet.mask[lesion], np.maximum.accumulate(wet.mask, axis=1)[lesion])  # IRF, SRF, PED
    assert (lesion[1:] & lesion[:-1]).sum() > 0.6 * lesion.sum()
    assert (dry.boundaries[0] - wet.boundaries[0] >= (wet.mask > 1).sum(axis=1) - 2).all()
    assert wet.boundaries[1] == pytest.approx(dry.boundaries[1], abs=1e-3)


def test_no_threshold_finds_a_class_even_with_the_true_retina():
    scans, levels = [case.read() for case in fluid_phantom(60, coarser=3)], np.linspace(0.3, 1, 8)
    scores = {number: [] for number in (1, 2, 3)}
    for scan in scans:
        rows, smooth = np.arange(len(scan.pixels))[:, None], cv2.GaussianBlur(scan.pixels, (0, 0), 1)
        retina = (rows > scan.boundaries[0]) & (rows < scan.boundaries[1])
        dark = retina & (smooth < levels[:, None, None] * np.median(smooth[retina]))
        for number in np.unique(scan.mask)[1:]:
            truth = scan.mask == number
            scores[number].append(2 * (dark & truth).sum(axis=(1, 2)) / (dark.sum(axis=(1, 2)) + truth.sum()))
    assert max(np.mean(rows, axis=0).max() for rows in scores.values()) < 0.5


def test_the_rnfl_is_the_bright_layer_under_the_ilm():
    scan = rnfl_phantom(1).cases[0].read()
    thick = scan.mask.sum(axis=0) > 0
    assert np.abs(scan.mask.argmax(axis=0) - scan.boundaries[0])[thick].max() <= 1
    assert scan.pixels[scan.mask > 0].mean() > scan.pixels[np.roll(scan.mask, 20, axis=0) > 0].mean()
