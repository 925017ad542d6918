"""Model folders: `weights.safetensors` and a versioned `model.json`. Opening one runs none of its content."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from octlib.errors import OctlibError
from octlib.files import atomic, read_json, write_json
from octlib.inference.classifier import Classifier
from octlib.inference.export import write_onnx
from octlib.inference.predictor import Predictor
from octlib.inference.runtime import OnnxNetwork
from octlib.inference.segmenter import Segmenter
from octlib.inference.sliding import segmenter_for
from octlib.models.classifier import late_fusion
from octlib.models.deeplab import DeepLabV3Plus
from octlib.models.lwbna import LWBNAUNet
from octlib.models.segnet import SegNet
from octlib.models.swin import swin_unetr
from octlib.models.unet import UNet
from octlib.models.unet3plus import UNet3Plus
from octlib.models.vivit import FactorisedViViT
from octlib.prepare.flatten import Flatten
from octlib.prepare.layout import Layout
from octlib.prepare.slices import SliceStack
from octlib.prepare.view import Resize

FORMAT = 2
_KINDS = (UNet, LWBNAUNet, DeepLabV3Plus, UNet3Plus, swin_unetr, SegNet, late_fusion, FactorisedViViT)
NETWORKS: dict[str, Any] = {kind.__name__: kind for kind in _KINDS}
PREPROCESSING: dict[str, Any] = {kind.__name__: kind for kind in (Resize, Flatten, Layout, SliceStack)}
_GRAPH = "network.onnx"


class _FromOnnx(nn.Module):
    """Stands in for a network whose class was defined outside octlib."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.run = OnnxNetwork(path).__call__

    def __deepcopy__(self, memo: Any) -> "_FromOnnx":
        return self

    def forward(self, images: Tensor) -> Tensor:
        return torch.from_numpy(self.run(images.cpu().numpy())).to(images.device)


def save(model: Predictor, build: Any, folder: Path, training: dict[str, Any]) -> None:
    """Write a model folder. `build` made the network: `load` calls it again if it is one of octlib's.

    Any other segmentation network is also saved as ONNX, if it can be, and then opens without its code.
    """
    kind, arguments = (build.func, dict(build.keywords)) if isinstance(build, partial) else (build, {})
    arguments.pop("imagenet", None)  # the saved weights replace the downloaded ones
    ours = kind in NETWORKS.values() and not getattr(build, "args", ())
    description = {
        "format": FORMAT,
        "task": "classification" if isinstance(model, Classifier) else "segmentation",
        "classes": model.classes,
        **({"slices": model.slices} if isinstance(model, Classifier) else {}),
        "network": {"name": kind.__name__, "arguments": arguments} if ours else None,
        "preprocessing": {
            "name": type(model.preprocessing).__name__,
            "arguments": asdict(model.preprocessing),
        },
        "training": training,
    }
    with atomic(folder) as draft:
        write_json(draft / "model.json", description)
        weights = {name: value.cpu().contiguous() for name, value in model.network.state_dict().items()}
        save_file(weights, draft / "weights.safetensors")
        if not ours and isinstance(model, Segmenter):
            try:
                write_onnx(model.network, model.input_shape(), draft / _GRAPH, any_size=True)
            except OctlibError as error:
                print(f"{error} The saved model will open only in Python, with an instance of its network.")


def load(folder: Path | str, network: nn.Module | None = None) -> Any:
    """A folder's `Segmenter` or `Classifier`. Pass a `network` of your own if it has no ONNX form."""
    folder = Path(folder)
    try:
        description = read_json(folder / "model.json")
        if description["format"] > FORMAT:
            raise OctlibError(
                f"{folder} is in model format {description['format']}. Upgrade octlib to open it."
            )
        if network is not None or description["network"]:
            network = _build(NETWORKS, description["network"]) if network is None else network
            network.load_state_dict(load_file(folder / "weights.safetensors"))
        elif (folder / _GRAPH).exists():
            network = _FromOnnx(folder / _GRAPH)
        else:
            raise OctlibError(
                f"{folder} holds a network defined outside octlib. Pass an instance as `network`."
            )
        parts = network, _build(PREPROCESSING, description["preprocessing"]), tuple(description["classes"])
        if description["task"] == "classification":
            return Classifier(*parts, description["slices"])
        return segmenter_for(*parts)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise OctlibError(
            f"{folder} is not a whole model folder ({error!r}). Use one from a run's models/ folder."
        ) from None


def _build(kinds: dict[str, Any], described: dict[str, Any]) -> Any:
    arguments = {name: tuple(v) if isinstance(v, list) else v for name, v in described["arguments"].items()}
    return kinds[described["name"]](**arguments)
