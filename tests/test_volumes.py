from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
import torch
from toys import RECIPE, batch_of, disc, discs

from octlib.data.splits import holdout
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.inference.saved import load
from octlib.models.deeplab import DeepLabV3Plus
from octlib.models.unet import UNet
from octlib.papers.patches.examples import PatchData, Patches
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.segnet import SegNet
from octlib.prepare import bm3d
from octlib.prepare.augment import Augmentation
from octlib.training.grid import train_grid
from octlib.training.job import Job
from octlib.training.small_inputs import suit_small_inputs


def ball(slices):
    """Bright discs in all but the first slice."""
    mask = np.stack([disc(32, 3 + index % 8) & (index > 0) for index in range(slices)])
    return Scan(
        (100 * mask + np.random.default_rng(slices).integers(0, 20, mask.shape)).astype(np.uint8),
        None,
        mask.view(np.uint8),
    )


def balls(*depths):
    return Dataset("balls", tuple(Case(str(n), str(n), partial(ball, n), ("a",)) for n in depths), ("a",))


def test_every_patch_of_every_slice_with_fluid_is_cut_with_its_target():
    patches = Patches.of(balls(4, 6), Layout(32, "none", "2D", 16, 0.5), fluid_only=True)
    assert len(patches) == (3 + 5) * 9 and len(Patches.of(balls(4, 6), patches.layout, False)) == 10 * 9
    batch = batch_of(patches, range(len(patches)))
    assert torch.equal(batch.images > 1, batch.targets > 0)
    assert patches.shares[1] == pytest.approx((ball(4).mask.sum() + ball(6).mask.sum()) / (8 * 32 * 32))


def test_a_volumes_ends_repeat_in_two_and_a_half_d():
    images = batch_of(Patches.of(balls(4), Layout(32, "none", "2.5D"), False), range(4)).images
    assert torch.equal(images[:, 0], images[[0, 0, 1, 2], 1]) and torch.equal(
        images[:, 2], images[[1, 2, 3, 3], 1]
    )


def test_volumes_of_different_depths_share_a_batch_and_their_slices_move_together():
    batch = batch_of(Patches.of(balls(49, 64), Layout(32, "none", "3D"), True), range(2))
    assert batch.images.shape == batch.targets.shape == (2, 1, 49, 32, 32)
    stack = batch.images[:, :, :1].expand(-1, -1, 3, -1, -1)
    moved, targets = Augmentation(rotate=30, shift=0.2)(stack, stack, np.random.default_rng(0))
    assert torch.equal(moved[:, :, 0], targets[:, :, 2]) and not torch.equal(moved, stack)


@pytest.mark.parametrize("mode", ["2.5D", "3D"])
def test_single_b_scans_are_refused_where_neighbours_are_needed(mode):
    with pytest.raises(OctlibError, match="neighbouring slices"):
        Patches.of(discs(2), Layout(32, "none", mode), False)


def test_a_denoised_volume_is_cached_by_content_and_settings():
    def cached():
        return {path: path.stat().st_mtime_ns for path in cache_home().rglob("*.npy")}

    expected = Layout(32)(ball(2)).image
    before = cached()
    Layout(32, patch=16)(ball(2))
    assert cached() == before
    for layout, scan in [(Layout(32), ball(3)), (Layout(32, "median"), ball(2)), (Layout(24), ball(2))]:
        layout(scan)
    assert len(cached()) == 4
    (path,) = before
    path.write_bytes(path.read_bytes()[:500])
    assert np.array_equal(Layout(32)(ball(2)).image, expected)


@pytest.mark.parametrize("sigma", [10, 25, 50])
def test_bm3d_beats_non_local_means_and_estimates_the_noise(sigma):
    clean = 90 + 60.0 * disc(70, 22)[:, :61] + 15 * np.sin(np.arange(61) / 2)
    noisy = clean + np.random.default_rng(0).normal(0, sigma, clean.shape)
    rival = cv2.fastNlMeansDenoising(noisy.clip(0, 255).astype(np.uint8), None, sigma)
    assert bm3d.noise_level(noisy) == pytest.approx(sigma, rel=0.12)
    assert np.std(bm3d.bm3d(noisy) - clean) < min(0.4 * sigma, np.std(rival - clean))


def test_bm3d_keeps_flat_and_tiny_images():
    assert bm3d.bm3d(np.full((5, 13), 80.0), sigma=3) == pytest.approx(80, abs=0.01)
    assert not bm3d.bm3d(np.zeros((20, 20))).any()


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (partial(UNet, [4, 4, 4], 4, outputs=4), (37, 50)),
        (partial(UNet, [4, 4], 4, outputs=4, dims=3), (7, 18, 21)),
        (partial(SegNet, [4, 4, 4]), (37, 50)),
        (partial(DeepLabV3Plus, 16, 16, outputs=4, encoder="xception"), (37, 50)),
    ],
)
def test_networks_take_any_size(build, shape):
    assert build()(torch.randn(2, 1, *shape)).shape == (2, 4, *shape)


def test_a_3d_patch_model_learns_and_opens_with_its_layout(tmp_path):
    task = PatchData(holdout(balls(4, 5, 6, 7), 0.2, 0.2), Layout(32, "median", "3D", 16, 0.5, closing=1))
    job = Job(
        model="toy",
        build=partial(UNet, encoder=[4], bottleneck=4, dims=3),
        data=task,
        recipe=replace(RECIPE, epochs=12),
    )
    train_grid([job], lambda _: None).one().save(tmp_path / "model", "fixed epochs")
    model, scan = load(tmp_path / "model"), ball(9)
    (mask,) = model.masks([scan])
    assert model.preprocessing == task.preprocessing
    assert 2 * (mask & scan.mask).sum() / (mask.sum() + scan.mask.sum()) > 0.7


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (partial(torch.nn.Conv3d, 2, 3, 3, padding=1), (1, 2, 5, 12, 9)),
        (partial(torch.nn.Conv2d, 192, 3, 3, padding=1), (2, 192, 3, 4)),
        (partial(torch.nn.Conv2d, 2, 3, 3, padding=4, dilation=4), (2, 2, 3, 4)),
        (partial(torch.nn.Conv2d, 2, 3, 3, padding=4, dilation=4), (2, 2, 3, 5)),
    ],
)
def test_the_routes_for_small_inputs_give_the_same_outputs_and_gradients(build, shape):
    found = []
    for change in (lambda layer: None, suit_small_inputs):
        torch.manual_seed(0)
        layer = build().double()
        change(layer)
        images = torch.randn(shape, dtype=torch.double, requires_grad=True)
        output = layer(images)
        output.square().mean().backward()
        found.append([output, images.grad, *(weight.grad for weight in layer.parameters())])
    assert type(layer) is not build.func
    torch.testing.assert_close(*found)
