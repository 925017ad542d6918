"""The parameters of notebooks/vlfat.ipynb."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from octlib.workflow.settings import (
    Count,
    CountOrOff,
    Listed,
    Rate,
    Seeds,
    Settings,
    Share,
)

Side = Annotated[int, Field(ge=16, le=1024)]
Counts = Annotated[
    tuple[Annotated[int, Field(ge=1, le=1024)], ...], Listed, Field(min_length=1)
]
Depth = Annotated[int, Field(ge=1, le=48)]


class VlfatSettings(Settings):
    """The defaults are the paper's values."""

    volumes: Annotated[int, Field(ge=12, le=100_000)] = 4766
    """Phantoms to draw. In `quick`, or if you set it, also the most volumes used."""
    phantom_coarser: Annotated[int, Field(ge=1, le=64)] = 1
    """Phantoms have this many times fewer pixels a side than `image_size` needs."""
    folds: Annotated[int, Field(ge=2, le=20)] = 7
    """A fold tests one in this many groups."""
    least_tested: Count = 1
    """Folds are run until this many volumes have been tested, or all have."""
    validation_share: Share = 0.175
    """Share of each fold's training groups kept for validation."""
    image_size: Side = 224
    """Side that slices are resized to."""
    image_rows: Annotated[int, Field(ge=0, le=1024)] = 0
    """Their rows, if they are not to be square."""
    frozen_encoders: bool = False
    """Encode slices once with pretrained networks (130 MB), and train the rest."""
    depth_kept: Annotated[float, Field(ge=0.2, le=1)] = 1
    """Share of a slice's depth that is kept, in a band around the retina."""
    vit_patch: Annotated[tuple[Count, Count], Listed] = (16, 16)
    """Rows and columns of a ViT's patches."""
    vit_stem: Annotated[int, Field(ge=0, le=256)] = 0
    """First width of three convolutions that make each ViT's tokens; 0 is none."""
    width: Annotated[int, Field(ge=16, le=2048, multiple_of=16)] = 768
    """Features of a token. FSA ViViT has 2/3 of it; ResNet-18 starts at 1/12."""
    encoder_depth: Depth = 12
    """Blocks of the slice ViT. FSA ViViT has a quarter of this plus `depth`."""
    token_pooling: Literal["token", "max"] = "token"
    """A slice's features are its class token, or the maximum over its patches."""
    depth: Depth = 12
    """Blocks of the aggregating transformer."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    """Dropout rate after the position embeddings."""
    lengths: Counts = (5, 10, 15, 20, 25)
    """Slice counts that VLFAT trains on. Every other model trains on the largest."""
    epochs: Count = 600
    """Epochs of every training."""
    least_steps: CountOrOff = 0
    """An epoch is one pass over the training set, but at least this many batches."""
    keep_best: bool = True
    """Keep the epoch with the best validation score. Otherwise keep the last."""
    batch_size: Count = 8
    """Volumes in a batch."""
    rate: Rate = 6e-6
    """AdamW's peak learning rate, under a cosine schedule."""
    resnet_rate: Rate = 6e-6
    """The same for ResNet-18."""
    weight_decay: Annotated[float, Field(ge=0, le=10)] = 0.02
    """AdamW's weight decay."""
    mirror: bool = False
    """Also mirror half of the training volumes: a left eye becomes a right one."""
    pretrain_all: bool = True
    """Pre-train every model. Otherwise only a second VLFAT is, as a side study."""
    pretrain_data: str = "duke_amd"
    """What to pre-train on, as for `data`, or `none`. If absent, a phantom is used."""
    pretrain_volumes: Annotated[int, Field(ge=12, le=100_000)] = 384
    """As `volumes`, for pre-training."""
    seeds: Seeds = 5
    """Trainings of FAT and of VLFAT."""
    other_seeds: Seeds = 3
    """Trainings of each other row of Table 1. A verdict needs 3."""
    long_slices: Count = 128
    """The robustness curve uses volumes this long, or else the longest 30%."""
    test_lengths: Counts = tuple(range(5, 116, 10))
    """Slice counts on that curve, which ends with all slices."""
    draws: Annotated[int, Field(ge=1, le=100)] = 10
    """Random choices of slices at each count."""

    profiles: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {
            "volumes": 900,
            "folds": 3,
            "least_tested": 280,
            "image_size": 64,
            "depth_kept": 0.5,
            "vit_patch": (64, 4),
            "width": 48,
            "encoder_depth": 2,
            "depth": 2,
            "dropout": 0,
            "epochs": 16,
            "least_steps": 40,
            "keep_best": False,
            "rate": 1e-3,
            "resnet_rate": 4e-3,
            "mirror": True,
            "pretrain_all": False,
            "pretrain_data": "none",
            "draws": 3,
        },
        "quick": {
            "volumes": 192,
            "folds": 3,
            "image_size": 32,
            "depth_kept": 0.5,
            "vit_patch": (32, 2),
            "width": 32,
            "encoder_depth": 1,
            "token_pooling": "max",
            "depth": 1,
            "dropout": 0,
            "lengths": (4, 8, 12),
            "epochs": 6,
            "least_steps": 40,
            "rate": 1.5e-3,
            "resnet_rate": 6e-3,
            "mirror": True,
            "pretrain_all": False,
            "pretrain_data": "phantom",
            "pretrain_volumes": 18,
            "seeds": 2,
            "other_seeds": 1,
            "test_lengths": (4, 8, 12, 25, 50, 100),
            "draws": 3,
        },
    }

    @field_validator("vit_patch")
    @classmethod
    def _tiles_the_image(
        cls, patch: tuple[int, int], known: ValidationInfo
    ) -> tuple[int, int]:
        size = known.data.get("image_size", 0)
        if (known.data.get("image_rows") or size) % patch[0] or size % patch[1]:
            raise ValueError("its sides must divide image_rows and image_size")
        return patch

    def rehearsal(self, phantom: bool) -> tuple[dict[str, Any], float]:
        if not phantom:
            return {}, 1
        volumes = min(self.volumes, 120)
        return {
            "volumes": volumes,
            "phantom_coarser": self.image_size // 16,
        }, self.volumes / volumes
