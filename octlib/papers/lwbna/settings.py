"""The parameters of notebooks/lwbna.ipynb."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from octlib.workflow.settings import (
    Betas,
    Count,
    CountOrOff,
    Listed,
    Rate,
    Seeds,
    Settings,
    Share,
)

Side = Annotated[int, Field(ge=32, le=2048, multiple_of=16)]
Size = Annotated[int, Field(ge=2)]
Sizes = Annotated[tuple[Size, ...], Listed, Field(min_length=1)]
Depth = Annotated[int, Field(ge=0, le=8)]
Depths = Annotated[tuple[Depth, ...], Listed, Field(min_length=1)]


class LwbnaSettings(Settings):
    """The defaults are the paper's values."""

    scans: Annotated[int, Field(ge=12, le=100_000)] = 525
    """Phantoms to draw. In `quick`, or if you set it, also the most scans to use."""
    validation_share: Share = 0.152
    """Share of the groups kept for validation."""
    test_share: Share = 0.276
    """Share of the groups kept for the test."""
    seeds: Seeds = 3
    """Trainings of each model that a claim compares. A verdict needs 3."""
    shrink: Annotated[int, Field(ge=1, le=16)] = 1
    """Every network's widths are divided by this."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    """Dropout rate of the U-Nets."""
    batch_size: Count = 5
    """Images in a batch."""
    rate: Rate = 1e-4
    """Adam's learning rate, or its peak."""
    betas: Betas = (0.9, 0.99)
    """Adam's decay rates of the gradient and of its square."""
    epsilon: Rate = 1e-7
    """Adam's guard against dividing by zero."""
    schedule: Literal["constant", "cosine"] = "constant"
    """Learning-rate schedule."""
    augment: bool = False
    """Flip, rotate, zoom and shift training images, and vary their contrast."""
    patience: Count = 40
    """Epochs without a lower validation loss before early stopping triggers."""
    image_size: Side = 320
    """Input side in the main comparison."""
    epochs: Count = 500
    """Epochs in the main comparison."""
    epoch_steps: CountOrOff = 0
    """Batches in each of those epochs; 0 is one pass over the training set."""
    long_epochs: CountOrOff = 0
    """Epochs of one more, longer LWBNA training; 0 leaves it out."""
    long_size: Side = 320
    """Input side of that training."""
    side_size: Side = 320
    """Input side in the side studies: size, repeats, ablation, pre-training."""
    side_epochs: Count = 500
    """Epochs in the side studies and on other images."""
    side_steps: CountOrOff = 0
    """Batches in each of those epochs; 0 is one pass over the training set."""
    other_steps: CountOrOff = 0
    """The same on other images, if it is not `side_steps`."""
    training_sizes: Sizes = (25, 50, 75, 100, 200, 300)
    """Numbers of images, training and validation together, in the size study."""
    repeats: Count = 10
    """Trainings of each model in the reproducibility study."""
    ablation_steps: Depths = (0, 1, 2, 3, 4, 5)
    """Mid-block depths in the ablation: 0 is none, 4 is the paper's 16 channels."""
    ablation_repeats: Count = 10
    """Trainings of each of those."""
    imagenet: bool = True
    """Also train DeepLabv3+ from ImageNet weights, a 100 MB download."""
    vessel_data: Literal["chase", "drive"] = "chase"
    """Fundus photographs for the vessel study."""
    vessel_folds: Annotated[int, Field(ge=1, le=2)] = 2
    """Halves of those photographs that are tested in turn."""
    vessel_size: Side = 560
    """Input side for fundus photographs."""
    rnfl_data: Literal["phantom", "duke_dme"] = "phantom"
    """B-scans for the nerve-fibre-layer study."""
    rnfl_scans: Annotated[int, Field(ge=6, le=100_000)] = 105
    """Phantom B-scans in that study."""
    rnfl_size: Side = 256
    """Input side for those B-scans."""
    crop: Side | Annotated[int, Field(ge=0, le=0)] = 0
    """Side of the random crops of other images; 0 is the whole image."""
    time_full_size: bool = True
    """Also time the full-size networks."""

    profiles: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {
            "scans": 1000,
            "validation_share": 0.15,
            "test_share": 0.2,
            "shrink": 8,
            "dropout": 0,
            "rate": 3e-3,
            "schedule": "cosine",
            "augment": True,
            "patience": 3,
            "image_size": 128,
            "epochs": 26,
            "side_size": 128,
            "side_epochs": 12,
            "side_steps": 35,
            "other_steps": 80,
            "training_sizes": (50, 300),
            "repeats": 4,
            "ablation_steps": (0, 4, 5),
            "ablation_repeats": 3,
            "imagenet": False,
            "vessel_size": 448,
            "rnfl_scans": 60,
            "crop": 96,
        },
        "quick": {
            "scans": 96,
            "validation_share": 0.1,
            "test_share": 0.3,
            "seeds": 1,
            "shrink": 8,
            "dropout": 0,
            "rate": 1e-2,
            "schedule": "cosine",
            "augment": True,
            "patience": 4,
            "image_size": 48,
            "epochs": 10,
            "epoch_steps": 12,
            "side_size": 48,
            "side_epochs": 10,
            "side_steps": 12,
            "training_sizes": (10, 50),
            "repeats": 2,
            "ablation_steps": (0, 2, 4, 5),
            "ablation_repeats": 1,
            "imagenet": False,
            "vessel_folds": 1,
            "vessel_size": 256,
            "rnfl_scans": 24,
            "rnfl_size": 96,
            "crop": 48,
            "time_full_size": False,
        },
    }
