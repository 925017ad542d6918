from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai.inferers import sliding_window_inference
from torch import nn
from toys import disc

from octlib.data.types import Scan
from octlib.papers.patches.layout import Layout, starts
from octlib.papers.patches.sliding import SlidingSegmenter
from octlib.papers.patches.tiling import closed, shifted, tiled

OVERLAPS = st.sampled_from([0, 0.25, 0.5, 0.75])


@given(st.lists(st.integers(1, 40), min_size=2, max_size=3), st.integers(4, 24), OVERLAPS)
def test_tiling_and_stitching_an_identity_returns_the_input(shape, side, overlap):
    image = torch.rand(2, *shape, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(tiled(nn.Identity(), image, side, overlap), image)


@given(st.sampled_from([(9, 9), (3, 20, 20)]), OVERLAPS)
def test_averaging_shifted_copies_of_an_identity_returns_the_input(shape, overlap):
    image = torch.rand(2, *shape, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(shifted(nn.Identity(), image, overlap), image)


@pytest.mark.parametrize("overlap", [0, 0.5, 0.75])
@pytest.mark.parametrize("depth", [(), (5,)])
def test_stitched_probabilities_are_monais(depth, overlap):
    torch.manual_seed(0)
    network = nn.Sequential(
        (nn.Conv3d if depth else nn.Conv2d)(1, 3, 5, padding=2), nn.Softmax(1)
    ).requires_grad_(False)
    image = torch.randn(1, *depth, 45, 38)
    expected = sliding_window_inference(image[None], (*depth, 16, 16), 4, network, overlap)[0]
    torch.testing.assert_close(tiled(network, image, 16, overlap), expected)


def test_the_papers_patches_are_225_to_a_slice():
    assert len(starts(572, 128, 0.75)) ** 2 == 225


def test_closing_fills_holes_but_takes_no_other_class():
    mask = disc(30, 10).astype(np.uint8)
    expected = mask.copy()
    mask[12, 12], mask[18, 18], expected[18, 18] = 0, 2, 2
    assert np.array_equal(closed(mask, (1, 1)), expected)


@pytest.mark.parametrize(("mode", "patch"), [("2D", None), ("2.5D", 16), ("3D", 16)])
def test_a_49_slice_volume_comes_back_on_its_own_pixels(mode, patch):
    truth = np.stack([disc(60, 10 + index % 9)[:, :50] for index in range(49)])
    network = (nn.Conv3d if mode == "3D" else nn.Conv2d)(3 if mode == "2.5D" else 1, 1, 1).requires_grad_(
        False
    )
    network.weight.zero_()[0, network.in_channels // 2], network.bias[0] = 9, -7
    model = SlidingSegmenter(network, Layout(40, "none", mode, patch, 0.5), ("disc",))
    scan = Scan(truth.astype(np.uint16) * 60000)
    (mask,), (planes,) = model.masks([scan]), model.probabilities([scan])
    assert np.mean(mask == truth) > 0.98 and np.array_equal(planes.argmax(axis=0), mask)
    if mode == "2D":
        assert np.array_equal(next(model.masks([replace(scan, pixels=scan.pixels[7])])), mask[7])


def test_whole_images_and_patches_are_confined_to_the_same_region():
    everywhere = nn.Conv2d(1, 1, 1)
    nn.init.zeros_(everywhere.weight)
    nn.init.ones_(everywhere.bias)
    pixels = np.zeros((64, 64), np.uint8)
    pixels[40:48] = 200
    full = Layout(64, "none", confined_to=(16, 0.5))
    layouts = full, replace(full, patch=16, overlap=0.5)
    whole, patched = (
        next(SlidingSegmenter(everywhere, each, ("a",)).masks([Scan(pixels)])) for each in layouts
    )
    assert (whole == patched).all() and whole[40:48].all() and not whole[:24].any()
