import io

import numpy as np
import pytest
from PIL import Image

from octlib.data.load import load
from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.scanner import SPECTRALIS, b_scan
from octlib.data.types import Scan
from octlib.papers.swin_unetr.flatten import boundaries, region_of_interest
from octlib.prepare.retina import find_boundaries, without_padding


@pytest.fixture(scope="module")
def scan():
    """A healthy phantom B-scan of 496 x 512 pixels, at 8 bits."""
    drawn = b_scan(draw_eye(3, fluid=False), SPECTRALIS, 24, 0)[0]
    pixels = np.rint(drawn.pixels / drawn.pixels.max() * 255).astype(np.uint8)
    return Scan(pixels, drawn.spacing_mm, None, drawn.boundaries)


def as_jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


def distance(first, second):
    """The mean distance in rows, for the worse of the two boundaries."""
    return np.abs(first - second).mean(axis=1).max()


@pytest.mark.parametrize(("mean", "sd", "strip"), [(60, 50, 6), (60, 50, 50), (60, 0, 30), (55, 65, 0)])
def test_a_bright_vitreous_under_a_black_strip_is_not_the_retina(scan, mean, sd, strip):
    ilm = scan.boundaries[0] - 90  # raised, so that dark space below the retina fills much of the scan
    retina = np.roll(1.8 * scan.pixels - 25, -90, axis=0).clip(0, 255)  # its dimmest layer is then at 85
    vitreous = np.arange(len(retina))[:, None] < ilm
    noise = np.random.default_rng(0).normal(mean, sd, retina.shape).clip(0, 255)
    pixels = np.where(vitreous, noise, retina).astype(np.uint8)
    pixels[:strip] = 0
    assert np.abs(find_boundaries(as_jpeg(pixels))[0] - ilm).mean() < 2


def test_a_black_vitreous_is_not_padding(scan):
    vitreous = np.arange(len(scan.pixels))[:, None] < scan.boundaries[0]
    assert distance(find_boundaries(scan.pixels * ~vitreous), find_boundaries(scan.pixels)) < 1


@pytest.mark.parametrize(("turns", "slope"), [(0, 0.1), (2, 0.02), (2, 0.15), (1, 0.01), (3, 0.01)])
def test_a_white_wedge_in_a_jpeg_is_removed_from_any_edge(scan, turns, slope):
    pixels = scan.pixels.copy()
    turned = np.rot90(pixels, turns)
    rows, columns = np.indices(turned.shape)
    wedge = rows < slope * columns
    turned[wedge] = 255
    pixels = as_jpeg(pixels)
    assert np.rot90(without_padding(pixels), turns)[wedge].max() < 128
    assert distance(find_boundaries(pixels), find_boundaries(scan.pixels)) < 1.5


def test_an_offset_in_brightness_does_not_make_a_scan_white(scan):
    assert distance(find_boundaries(scan.pixels + 5000.0), find_boundaries(scan.pixels)) < 0.5


def test_a_saturated_layer_that_reaches_the_edges_is_not_padding(scan):
    pixels = (scan.pixels * 2.0).clip(0, 255).astype(np.uint8)
    assert (pixels[:, 0] == 255).sum() > 24
    assert np.array_equal(without_padding(pixels), pixels)


@pytest.mark.parametrize(("above", "below"), [(5, 25), (10, 60), (100, 25)])
def test_cropping_does_not_move_the_boundaries_if_the_row_size_is_known(scan, above, below):
    top = int(scan.boundaries.min()) - above
    cropped = Scan(scan.pixels[top : int(scan.boundaries.max()) + below], (scan.spacing_mm[0], np.nan))
    assert distance(boundaries(cropped) + top, find_boundaries(scan.pixels, scan.spacing_mm[0])) < 1


@pytest.mark.parametrize("shape", [(1, 9), (3, 2), (22, 64)])
@pytest.mark.parametrize("row_mm", [None, np.nan, 0.0039])
def test_tiny_and_blank_scans_get_finite_boundaries(shape, row_mm):
    for pixels in (np.full(shape, 7, np.uint8), np.random.default_rng(0).integers(0, 256, shape, np.uint8)):
        found = find_boundaries(pixels, row_mm)
        assert found.shape == (2, shape[1])
        assert np.isfinite(found).all()


def test_the_region_keeps_kermanys_lesions_and_leaves_out_a_white_wedge(real):
    real("kermany_lesions")
    data = load("kermany_lesions")
    scans = [case.read() for case in data.cases[::4]]
    kept = np.concatenate([region_of_interest(scan)[0][scan.mask > 0] for scan in scans])
    assert kept.mean() > 0.995
    wedged = data["CNV-2141150-25"].read()
    assert boundaries(wedged)[1].max() < len(wedged.pixels) / 2
