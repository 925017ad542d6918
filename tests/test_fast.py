from functools import partial

import numpy as np
import pytest
import torch
from toys import NETWORK

from octlib.bench.harness import Contest, measure
from octlib.data.phantoms.macula import volume_phantom
from octlib.inference.fast import for_prediction
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.sliding import retina_band, tiled
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.swin_unetr.unet3plus import UNet3Plus


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (partial(LWBNAUNet, 64), (2, 1, 48, 64)),
        (partial(UNet3Plus, 4), (1, 1, 32, 32)),
        (partial(NETWORK, dims=3), (1, 1, 5, 8, 8)),
        (partial(swin_unetr, 12), (2, 1, 96, 64)),
        (partial(swin_unetr, 12, light=True), (1, 1, 64, 64)),
    ],
)
def test_the_fast_form_gives_the_same_logits_and_leaves_the_original(build, shape):
    torch.manual_seed(0)
    network, images = build(), torch.randn(shape)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            weight += torch.randn_like(weight) * ("position_bias" in name)
        network(3 * torch.cat([images, -images]) + 1)  # moves the batch norms' statistics
        before = network.eval()(images)
        assert torch.allclose(
            for_prediction(network, torch.device("cpu"))(images), before, atol=1e-4, rtol=1e-4
        )
        assert network(images).equal(before)


def test_skipping_empty_windows_changes_nothing_in_the_retina_and_loses_no_lesion():
    def predict(windows):
        return 1 + (windows - windows.mean(dim=(2, 3), keepdim=True)).abs()

    layout, skipped = Layout(128, "median"), []
    for scan in (case.read() for case in volume_phantom(1, (3, 128, 128))):
        image = layout(scan).image[1:2]
        band, sides = retina_band(image), (predict, torch.from_numpy(image), 32, 0.75)
        some, every = tiled(*sides, band)[0].numpy(), tiled(*sides)[0].numpy()
        assert some[band] == pytest.approx(every[band]) and some[scan.mask[1] > 0].all()
        skipped.append(np.mean(some == 0))
    assert max(skipped) > 0


def test_a_contest_takes_turns_and_notices_disagreement():
    calls = []
    contest = Contest(
        "x", lambda: calls.append("theirs") or 1, lambda: calls.append("ours") or 3, max, "", (0, 2), 2
    )
    row = measure(contest)
    assert calls == ["theirs", "ours"] * 3 and (row["agreement"], row["agrees"]) == (3, False)
    assert row["ratio"] == row["baseline_s"] / row["ours_s"]
