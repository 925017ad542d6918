"""The parameters of notebooks/swin_unetr.ipynb."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from octlib.workflow.settings import (
    Count,
    CountOrOff,
    Listed,
    Rate,
    Seeds,
    Settings,
    Share,
)

Side = Annotated[int, Field(ge=64, le=2048, multiple_of=32)]


class SwinSettings(Settings):
    """The defaults are the paper's values."""

    scans: Annotated[int, Field(ge=8, le=100_000)] = 3842
    """Phantoms to draw. In `quick`, or if you set it, also the most B-scans used."""
    phantom_coarser: Annotated[int, Field(ge=1, le=4)] = 1
    """Phantoms have this many times fewer pixels a side than their scanners."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """Folds of the cross-validation."""
    folds_run: Count = 20
    """At most this many of the folds are trained and tested."""
    validation_share: Share = 0.2
    """Share of each fold's training groups kept for validation."""
    seeds: Seeds = 3
    """Trainings of each model in each fold. A verdict needs 3."""
    image_size: Side = 224
    """Input side."""
    window: Side | Annotated[int, Field(ge=0, le=0)] = 0
    """Side of the squares that networks train and are tested on; 0 is the whole."""
    shrink: Annotated[int, Field(ge=1, le=16)] = 1
    """U-Net3+'s widths are divided by this, and U-Net's by a quarter of it."""
    light_swin: bool = False
    """Swin with half the features, 8 blocks, a third of the heads, and batch norm."""
    deep_supervision: bool = False
    """Train U-Net3+ on its coarser levels too."""
    imagenet: bool = True
    """Also train a U-Net on an ImageNet encoder, a 47 MB download, as a baseline."""
    external_test: bool = True
    """Also test the first fold's models on `unal`, if the data has IRF."""
    epochs: Count = 50
    """Most epochs of a training."""
    epoch_steps: CountOrOff = 0
    """Batches in an epoch; 0 is one pass over the training set."""
    batch_size: Count = 16
    """Images in a batch."""
    patience: Count = 6
    """Epochs without a lower validation loss before training stops."""
    more_augmentation: bool = False
    """Besides rotating, also mirror and zoom images and vary their contrast."""
    optimiser: Literal["published", "searched", "adam"] = "published"
    """SGD as the paper chose it for each model, or as our search does; or Adam."""
    rate: Rate = 4e-3
    """Adam's peak learning rate, under a cosine schedule."""
    search_rates: Annotated[tuple[Rate, ...], Listed, Field(min_length=1)] = (
        5e-4,
        5e-3,
        5e-2,
        0.5,
        1.5,
    )
    """Peak learning rates that the search tries."""
    search_steps: Count = 25
    """Batches in each of the 8 epochs of the search on phantoms."""

    profiles: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {
            "scans": 420,
            "folds": 3,
            "validation_share": 0.15,
            "window": 128,
            "shrink": 8,
            "light_swin": True,
            "epochs": 8,
            "epoch_steps": 110,
            "batch_size": 4,
            "more_augmentation": True,
            "optimiser": "adam",
        },
        "quick": {
            "scans": 120,
            "phantom_coarser": 3,
            "folds": 3,
            "folds_run": 1,
            "seeds": 1,
            "imagenet": False,
            "external_test": False,
            "image_size": 96,
            "window": 64,
            "shrink": 16,
            "light_swin": True,
            "epochs": 5,
            "epoch_steps": 50,
            "batch_size": 4,
            "more_augmentation": True,
            "optimiser": "adam",
            "rate": 1e-2,
            "search_rates": (5e-2, 0.5),
            "search_steps": 6,
        },
    }

    def rehearsal(self, phantom: bool) -> tuple[dict[str, Any], float]:
        if not phantom:
            return {}, 1
        scans = min(self.scans, 240)
        return {
            "scans": scans,
            "phantom_coarser": 4,
        }, 1 if self.epoch_steps else self.scans / scans
