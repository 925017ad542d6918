import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import disc, disc_scan

from octlib.data.types import Scan
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize


@given(st.integers(20, 200), st.integers(20, 200), st.sampled_from([32, 64, 128]))
def test_resizing_keeps_each_class_share_and_invents_none(rows, columns, size):
    mask = np.zeros((rows, columns), np.uint8)
    mask[: rows // 2], mask[rows // 2 :, : columns // 3] = 1, 3
    coverage = Resize(size)(Scan(mask)).coverage(mask, 3)
    assert coverage.mean(axis=(1, 2)) == pytest.approx([np.mean(mask == k) for k in (1, 2, 3)], abs=0.015)
    assert not coverage[1].any()


def test_bit_depth_does_not_change_the_input():
    scan = disc_scan(0, 64)
    deep = Scan(scan.pixels.astype(np.uint16) * 16)
    assert Resize(32)(deep).image == pytest.approx(Resize(32)(scan).image, abs=1e-4)


def test_another_field_keeps_the_millimetres_a_pixel():
    resize, pixels = Resize(64, field_mm=(3, 3)), np.zeros((400, 400))
    assert resize(Scan(pixels, (6 / 400, 6 / 400))).image.shape == (128, 128)
    assert resize(Scan(pixels)).image.shape == (64, 64)


def test_targets_move_with_their_images():
    torch.manual_seed(0)
    images = torch.rand(6, 1, 24, 40)
    moved, targets = Augmentation(True, True, rotate=45, zoom=0.2, shift=0.1, crop=16)(
        images, images.clone(), np.random.default_rng(0)
    )
    assert moved.shape == (6, 1, 16, 16) and torch.equal(moved, targets)


def test_a_rotation_does_not_shear_an_oblong_image():
    torch.manual_seed(0)
    image = torch.from_numpy(disc(96, 14, (47.5, 47.5))[24:72]).float().expand(8, 1, -1, -1)
    assert (Augmentation(rotate=90)(image, image, np.random.default_rng(0))[0] - image)[
        ..., 24:72
    ].abs().mean() < 0.02


def test_crops_and_flips_copy_whole_pixels_from_everywhere():
    torch.manual_seed(0)
    image = torch.arange(120.0).view(1, 1, 10, 12).expand(400, -1, -1, -1)
    crops = Augmentation(flip_x=True, crop=4)(image, image, np.random.default_rng(0))[0]
    assert (crops - crops.round()).abs().max() < 1e-3
    assert crops.round().unique().tolist() == list(range(120))
    assert (crops[:, 0, 0, 1] - crops[:, 0, 0, 0]).round().unique().tolist() == [-1, 1]
