"""Layers that several networks share."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional


def conv_norm_relu(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    dilation: int = 1,
    bias: bool = True,
    dims: int = 2,
) -> nn.Sequential:
    conv, norm = (
        (nn.Conv3d, nn.BatchNorm3d) if dims == 3 else (nn.Conv2d, nn.BatchNorm2d)
    )
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        conv(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=bias),
        norm(outputs),
        nn.ReLU(inplace=True),
    )


def double_conv(inputs: int, outputs: int, dims: int = 2) -> nn.Sequential:
    return nn.Sequential(
        *conv_norm_relu(inputs, outputs, dims=dims),
        *conv_norm_relu(outputs, outputs, dims=dims),
    )


def at_any_size(run: Callable[[Tensor], Tensor], x: Tensor, multiple: int) -> Tensor:
    """Run a network on `x` padded to sides of that multiple, then cut the padding."""
    lacking = [-side % multiple for side in x.shape[2:]]
    if not any(lacking):
        return run(x)
    padded = functional.pad(
        x, [n for side in reversed(lacking) for n in (0, side)], "replicate"
    )
    return run(padded)[tuple(slice(side) for side in (None, None, *x.shape[2:]))]


def resized(features: Tensor, like: Tensor) -> Tensor:
    """Bilinear resizing to another tensor's height and width."""
    return functional.interpolate(features, like.shape[2:], mode="bilinear")


def he_normal(network: nn.Module) -> None:
    """Draw weights from N(0, 2 / fan-in) and zero the biases (He et al. 2015)."""
    for layer in network.modules():
        if isinstance(
            layer,
            nn.Conv2d | nn.Conv3d | nn.ConvTranspose2d | nn.ConvTranspose3d | nn.Linear,
        ):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def expect_background(network: nn.Module) -> None:
    """Start the last layer at odds of 20 to 1 for the background against each class.

    Otherwise the first steps push every lesion down at once, and in a short training
    the rarest stays down. The last layer is `head` or `heads`, else the last defined.
    """
    layers = [
        layer
        for layer in getattr(network, "head", network).modules()
        if isinstance(layer, nn.Conv2d | nn.Conv3d)
    ]
    for layer in getattr(network, "heads", layers[-1:]):
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
            # A single output is the class's own logit. Of several, the first is the
            # background's.
            layer.bias.data[0] = -3 if layer.out_channels == 1 else 3


class ChannelAttention(nn.Module):
    """Squeeze and excitation (Hu et al. 2018), with one dense layer."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.dense = nn.Linear(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        means = features.mean(dim=(2, 3))
        weights = self.dense(means).relu().sigmoid()
        return features * weights[:, :, None, None]
