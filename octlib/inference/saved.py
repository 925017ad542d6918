"""Model folders: `weights.safetensors` and a versioned `model.json`. Opening one runs none of its content."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from octlib.errors import OctlibError
from octlib.files import atomic, read_json, write_json
from octlib.inference.segmenter import Segmenter
from octlib.inference.sliding import SlidingSegmenter
from octlib.models.deeplab import DeepLabV3Plus
from octlib.models.lwbna import LWBNAUNet
from octlib.models.segnet import SegNet
from octlib.models.swin import swin_unetr
from octlib.models.unet import UNet
from octlib.models.unet3plus import UNet3Plus
from octlib.prepare.flatten import Flatten
from octlib.prepare.layout import Layout
from octlib.prepare.view import Resize

FORMAT = 1
NETWORKS: dict[str, Any] = {
    kind.__name__: kind for kind in (UNet, LWBNAUNet, DeepLabV3Plus, UNet3Plus, swin_unetr, SegNet)
}
PREPROCESSING: dict[str, Any] = {kind.__name__: kind for kind in (Resize, Flatten, Layout)}


def save(model: Segmenter, build: Any, folder: Path, training: dict[str, Any]) -> None:
    """Write a model folder. `build` made the network; if it is one of octlib's, `load` can do so again."""
    kind, arguments = (build.func, dict(build.keywords)) if isinstance(build, partial) else (build, {})
    arguments.pop("imagenet", None)  # the saved weights replace the downloaded ones
    ours = kind in NETWORKS.values() and not getattr(build, "args", ())
    preprocessing: Any = model.preprocessing
    description = {
        "format": FORMAT,
        "task": "segmentation",
        "classes": model.classes,
        "network": {"name": kind.__name__, "arguments": arguments} if ours else None,
        "preprocessing": {"name": type(preprocessing).__name__, "arguments": asdict(preprocessing)},
        "training": training,
    }
    with atomic(folder) as draft:
        write_json(draft / "model.json", description)
        weights = {name: value.cpu().contiguous() for name, value in model.network.state_dict().items()}
        save_file(weights, draft / "weights.safetensors")


def load(folder: Path | str, network: nn.Module | None = None) -> Segmenter:
    """Open a model folder. A network that was defined outside octlib has to be passed in."""
    folder = Path(folder)
    try:
        description = read_json(folder / "model.json")
        if description["format"] > FORMAT:
            raise OctlibError(
                f"{folder} is in model format {description['format']}. Upgrade octlib to open it."
            )
        if network is None and description["network"] is None:
            raise OctlibError(
                f"{folder} holds a network defined outside octlib. Pass an instance as `network`."
            )
        network = _build(NETWORKS, description["network"]) if network is None else network
        network.load_state_dict(load_file(folder / "weights.safetensors"))
        preprocessing = _build(PREPROCESSING, description["preprocessing"])
        kind = SlidingSegmenter if isinstance(preprocessing, Layout) else Segmenter
        return kind(network, preprocessing, tuple(description["classes"]))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise OctlibError(
            f"{folder} is not a whole model folder ({error!r}). Use one from a run's models/ folder."
        ) from None


def _build(kinds: dict[str, Any], described: dict[str, Any]) -> Any:
    arguments = {name: tuple(v) if isinstance(v, list) else v for name, v in described["arguments"].items()}
    return kinds[described["name"]](**arguments)
