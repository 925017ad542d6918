"""The models that come with octlib."""

from pathlib import Path
from typing import Any

from octlib.ready.faz import FazModel
from octlib.ready.lesions import LesionModel
from octlib.ready.model import OnnxModel

METHODS: dict[str, type[OnnxModel]] = {"faz": FazModel, "lesions": LesionModel}
_CLASSES = {"faz": ("FAZ",), "lesions": ("IRF", "SRF", "PED", "SHRM")}
TRAINING: dict[str, dict[str, Any]] = {
    "faz": {"model": "faz", "data": "socta", "scans": "angiogram"},
    "lesions": {"model": "lesions", "data": "kermany_lesions", "scans": "B-scan", "confined": True},
}


def ready_model(name: str, weights: Path | None = None) -> OnnxModel:
    """With its shipped weights, or with others from its recipe."""
    weights = weights or Path(__file__).with_name(f"{name}.onnx")
    return METHODS[name](weights, _CLASSES[name], TRAINING[name])
