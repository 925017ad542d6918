"""Model folders: `weights.safetensors` and a versioned `model.json`. Opening one runs none of its content."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import partial
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from octlib.declaration import papers
from octlib.errors import OctlibError
from octlib.files import atomic, read_json, write_json
from octlib.inference.limits import build_within_limits, check_arguments
from octlib.inference.predictor import Predictor
from octlib.inference.segmenter import Segmenter

FORMAT = 2
_SHARED_NETWORKS = {
    "UNet": "octlib.models.unet:UNet",
    "ResNetUNet": "octlib.models.resnet_unet:ResNetUNet",
    "DeepLabV3Plus": "octlib.models.deeplab:DeepLabV3Plus",
}
_SHARED_PREPROCESSING = {"Resize": "octlib.prepare.view:Resize"}
_GRAPH = "network.onnx"
_SINCE_ADDED = {"window": 0}
"""Options that a folder may lack, with the values that it then had."""


class _FromOnnx(nn.Module):
    """Stands in for a network whose class was defined outside octlib."""

    def __init__(self, path: Path) -> None:
        from octlib.inference.runtime import OnnxNetwork

        super().__init__()
        self.run = OnnxNetwork(path).__call__

    def __deepcopy__(self, memo: Any) -> "_FromOnnx":
        return self

    def forward(self, images: Tensor) -> Tensor:
        return torch.from_numpy(self.run(images.cpu().numpy())).to(images.device)


def _networks() -> dict[str, str]:
    declared = (paper.networks.items() for paper in papers().values())
    return _SHARED_NETWORKS | dict(chain.from_iterable(declared))


def _described(build: Any) -> dict[str, Any] | None:
    """The name and arguments by which `load` can call a builder again, if it is one of octlib's."""
    build = partial(build)
    home = f"{build.func.__module__}:{getattr(build.func, '__qualname__', '')}"
    names = [name for name, known in _networks().items() if known == home]
    return {"name": names[0], "arguments": build.keywords} if names and not build.args else None


def save(model: Predictor, build: Any, folder: str | Path, training: dict[str, Any]) -> None:
    """Write a model folder. `build` made the network: `load` calls it again if it is one of octlib's.

    Any other segmentation network is also saved as ONNX, if it can be, and then opens without its code.
    """
    preprocessing = {"name": type(model.preprocessing).__name__, "arguments": asdict(model.preprocessing)}
    description = {
        "format": FORMAT,
        "task": model.task,
        "classes": model.classes,
        **{name: getattr(model, name) for name in _options(type(model))},
        "network": _described(build),
        "preprocessing": preprocessing,
        "training": training,
    }
    with atomic(Path(folder)) as draft:
        write_json(draft / "model.json", description)
        weights = {name: value.cpu().contiguous() for name, value in model.network.state_dict().items()}
        save_file(weights, draft / "weights.safetensors")
        if not description["network"] and isinstance(model, Segmenter):
            from octlib.inference.export import write_onnx  # ONNX is slow to import

            try:
                write_onnx(model.network, model.input_shape(), draft / _GRAPH, any_size=True)
            except OctlibError as error:
                print(f"{error} The saved model will open only in Python, with an instance of its network.")


def load(folder: str | Path, network: nn.Module | None = None) -> Any:
    """A folder's segmenter or classifier. Pass a `network` of your own if it has no ONNX form."""
    folder = Path(folder)
    try:
        description = read_json(folder / "model.json")
        if "method" in description:
            raise OctlibError(f"{folder} is from `octlib train`. Open it with `octlib.load_model`.")
        if description["format"] > FORMAT:
            raise OctlibError(
                f"{folder} is in model format {description['format']}. Upgrade octlib to open it."
            )
        prepare, kind = _preprocessing(description["preprocessing"])
        check_arguments(prepare, folder)
        if network is None and description["network"]:
            network = build_within_limits(_builder(description["network"], _networks()), folder)
        if network is not None:
            load_weights(folder, network)
        elif (folder / _GRAPH).exists():
            network = _FromOnnx(folder / _GRAPH)
        else:
            raise OctlibError(
                f"{folder} holds a network defined outside octlib. Pass an instance as `network`."
            )
        options = {name: (_SINCE_ADDED | description)[name] for name in _options(kind)}
        return kind(network, prepare(), tuple(description["classes"]), **options)
    except (
        OSError,
        AssertionError,
        AttributeError,
        ValueError,
        LookupError,
        TypeError,
        ArithmeticError,
        RuntimeError,
        SafetensorError,
    ) as error:
        raise OctlibError(
            f"{folder} is not a whole model folder ({error!r}). Use one from a run's models/ folder."
        ) from None


def load_weights(folder: Path, network: nn.Module) -> None:
    network.load_state_dict(load_file(folder / "weights.safetensors"))


def builder(folder: Path) -> partial[Any] | None:
    """What makes the network of a folder that `load` opens. None if it was defined outside octlib."""
    described = read_json(folder / "model.json")["network"]
    return _builder(described, _networks()) if described else None


def _options(kind: type[Predictor]) -> list[str]:
    """The fields that a kind of predictor adds."""
    return [field.name for field in fields(kind)[len(fields(Predictor)) :]]


def _builder(described: dict[str, Any], homes: Mapping[str, str]) -> partial[Any]:
    arguments = {name: tuple(v) if isinstance(v, list) else v for name, v in described["arguments"].items()}
    return partial(resolve_name(homes[described["name"]]), **arguments)


def _preprocessing(described: dict[str, Any]) -> tuple[partial[Any], type[Predictor]]:
    """The preprocessing's builder, and the kind of predictor that it calls for."""
    if described["name"] in _SHARED_PREPROCESSING:
        return _builder(described, _SHARED_PREPROCESSING), Segmenter
    for paper in papers().values():
        if described["name"] in paper.preprocessing:
            kind = resolve_name(paper.predictor) if paper.predictor else Segmenter
            return _builder(described, paper.preprocessing), kind
    raise KeyError(described["name"])
