from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from octlib.inference.logits import with_background
from octlib.models.blocks import ChannelAttention, expect_background
from octlib.models.cost import cost, training_gb
from octlib.models.deeplab import DeepLabV3Plus
from octlib.models.unet import UNet
from octlib.papers.lwbna.network import LWBNAUNet, variants
from octlib.papers.patches.segnet import SegNet
from octlib.papers.swin_unetr.fast_unet3plus import convolve_upsampled, unet3plus
from octlib.papers.swin_unetr.swin import monais_attention, swin_unetr, window_attention
from octlib.papers.swin_unetr.unet3plus import UNet3Plus

TABLE_2 = {
    "Unet": 28_340_931,
    "Unet_AB": 29_830_275,
    "Unet_AB_Upsampling": 24_466_627,
    "Unet_AB_Upsampling_Add": 12_259_523,
    "Unet_AB_128_Upsampling_Add": 2_673_795,
    "Unet_AB_64_Upsampling_Add": 673_347,
    "LWBNA_Unet": 2_958_819,
}


@pytest.mark.parametrize("name", TABLE_2)
def test_parameter_counts_match_table_2(name):
    assert cost(variants(channels=3)[name], (3, 32, 32)).stored == TABLE_2[name]


def test_deeplab_has_the_papers_size():
    assert round(cost(partial(DeepLabV3Plus, inputs=3), (3, 64, 64)).stored / 1e6, 1) == 17.8


def test_macs_of_one_convolution():
    assert cost(partial(nn.Conv2d, 3, 8, 3, padding=1), (3, 10, 20)).gmac == pytest.approx(
        3 * 8 * 9 * 200 / 1e9
    )


@pytest.mark.parametrize("build", [*variants(16).values(), partial(DeepLabV3Plus, 16, 16)])
def test_every_weight_gets_a_gradient_from_a_batch_of_one(build):
    network = build()
    output = network(torch.randn(1, 1, 32, 48))
    output.sum().backward()
    assert output.shape == (1, 1, 32, 48)
    assert all(weight.grad is not None for weight in network.parameters())


def test_attention_halves_a_channel_at_most():
    torch.manual_seed(0)
    features = 30 * torch.randn(4, 16, 3, 3)
    weights = ChannelAttention(16)(features) / features
    assert weights.min().item() == pytest.approx(0.5) and 0.9 < weights.max() <= 1


def test_without_its_mid_block_lwbna_is_the_plain_128_variant():
    assert cost(partial(LWBNAUNet, steps=0), (1, 32, 32)) == cost(
        variants()["Unet_AB_128_Upsampling_Add"], (1, 32, 32)
    )


@pytest.mark.parametrize(("features", "parameters"), [(24, 6_757_750), (48, 26_925_646)])
def test_swin_unetr_has_the_papers_size(features, parameters):
    assert cost(partial(swin_unetr, features), (1, 64, 64)).parameters == parameters


def test_unet3plus_has_the_papers_size():
    found = cost(UNet3Plus, (1, 224, 224))
    assert (found.parameters, round(found.gmac, 1)) == (26_979_268, 151.7)


@given(st.integers(1, 5), st.integers(1, 5), st.sampled_from([2, 4, 16]))
def test_convolving_before_upsampling_is_exact(rows, columns, scale):
    torch.manual_seed(0)
    conv, x = nn.Conv2d(3, 2, 3, padding=1), torch.randn(2, 3, rows, columns)
    expected = conv(nn.functional.interpolate(x, scale_factor=scale, mode="bilinear"))
    torch.testing.assert_close(convolve_upsampled(x, conv, scale), expected)


def test_unet3plus_has_the_textbook_networks_outputs_and_gradients():
    found = []
    for textbook in (False, True):
        torch.manual_seed(0)
        network = unet3plus(textbook, width=2).double()
        output = network(torch.randn(2, 1, 32, 48).double())
        output.square().mean().backward()
        found.append([output, *(weight.grad for weight in network.parameters())])
    torch.testing.assert_close(*found)


def test_training_memory_of_a_convolution_and_its_relu():
    found = training_gb(lambda: nn.Sequential(nn.Conv2d(3, 8, 1, bias=False), nn.ReLU()), (2, 3, 10, 10))
    # The input, the output and the output's gradient; weights and momenta; the loss and its gradient.
    assert found * 1e9 == pytest.approx(4 * (2 * 3 * 100 + 2 * (2 * 8 * 100) + 2 * 24 + 2))


@pytest.mark.parametrize("outputs", [1, 4])
@pytest.mark.parametrize(
    "build",
    [
        partial(UNet, [4], 4),
        partial(SegNet, [4]),
        partial(UNet3Plus, 2, True),
        partial(swin_unetr, 12, True),
        partial(DeepLabV3Plus, 16, 16),
        lambda outputs: nn.Sequential(nn.Conv2d(1, 2, 1), nn.Conv2d(2, outputs, 1), nn.Identity()),
    ],
)
def test_a_network_starts_at_twenty_to_one_for_the_background(build, outputs):
    network = build(outputs=outputs).eval()
    for weight in network.parameters():
        nn.init.zeros_(weight)
    expect_background(network)
    odds = with_background(network(torch.zeros(1, 1, 64, 64))).softmax(dim=1)
    assert (odds[:, :1] / odds[:, 1:]).mean().item() == pytest.approx(20.09, abs=0.01)


def test_the_shown_window_attention_is_monais():
    torch.manual_seed(0)
    tokens = torch.randn(2, 14, 21, 12)
    plain, shifted = swin_unetr(12).swinViT.layers1[0].blocks
    assert (plain.shift_size, shifted.shift_size) == ((0, 0), (3, 3))
    for block in (plain, shifted):
        torch.testing.assert_close(window_attention(block, tokens), monais_attention(block, tokens))
