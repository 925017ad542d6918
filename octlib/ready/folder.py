"""Model folders of format 3, which `octlib train` writes: `model.json` and `network.onnx`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from octlib.errors import OctlibError
from octlib.files import read_json, write_json
from octlib.ready.model import OnnxModel
from octlib.ready.shipped import METHODS

FORMAT = 3
MOST_BYTES = 200_000_000
GRAPH = "network.onnx"


def describe(folder: Path, method: str, classes: Sequence[str], training: dict[str, Any]) -> None:
    description = {"format": FORMAT, "task": OnnxModel.task, "method": method, "classes": classes}
    write_json(folder / "model.json", description | {"training": training})


def load(folder: Path) -> OnnxModel | None:
    """None if the folder is of another format."""
    try:
        description = read_json(folder / "model.json")
        if description["format"] != FORMAT or "method" not in description:
            return None
        if (folder / GRAPH).stat().st_size > MOST_BYTES:
            raise ValueError(f"its {GRAPH} is over {MOST_BYTES // 10**6} MB")
        training = {"scans": "other", **description["training"]}
        return METHODS[description["method"]](folder / GRAPH, description["classes"], training)
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise OctlibError(
            f"{folder} is not a whole model folder ({error!r:.200}). Copy it again, or train it again."
        ) from None
