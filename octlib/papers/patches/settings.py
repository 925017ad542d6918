"""The parameters of notebooks/patches.ipynb."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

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

Side = Annotated[int, Field(ge=16, le=2048)]
Overlap = Annotated[float, Field(ge=0, le=0.9)]


class PatchesSettings(Settings):
    """The defaults are the paper's values."""

    volumes: Annotated[int, Field(ge=4, le=1000)] = 24
    """Phantom volumes from each vendor."""
    phantom_shape: Annotated[
        tuple[Annotated[int, Field(ge=4, le=1024)], ...], Listed
    ] = ()
    """Slices, rows and columns of every phantom; empty for each vendor's own."""
    scans: Annotated[int, Field(ge=8, le=100_000)] = 100_000
    """In `quick`, or if you set it, the most volumes or single B-scans to use."""
    folds: Annotated[int, Field(ge=2, le=20)] = 3
    """Folds of the cross-validation."""
    folds_run: Count = 3
    """At most this many of the folds are trained and tested."""
    validation_share: Share = 0.1
    """Share of each fold's training groups kept for the learning curves."""
    seeds: Seeds = 3
    """Trainings of each model that a claim compares. A verdict needs 3."""
    pool_vendors: bool = False
    """Train one model on all vendors, in place of one for each."""
    size_2d: Side = 572
    """Side that slices are resized to for 2D."""
    size_3d: Side = 384
    """Side that slices are resized to for 2.5D and 3D."""
    denoiser: Literal["bm3d", "median", "none"] = "bm3d"
    """Applied to each resized slice."""
    patch: Side = 128
    """Side of a patch."""
    overlap: Overlap = 0.75
    """Share that neighbouring patches have in common."""
    closing: Annotated[int, Field(ge=0, le=20)] = 3
    """Radius of the closing, in resized pixels."""
    fluid_only: bool = True
    """Train only on slices that hold fluid."""
    shrink: Annotated[int, Field(ge=1, le=16)] = 1
    """Every network's widths are divided by this."""
    levels: Annotated[int, Field(ge=1, le=5)] = 5
    """Poolings in the U-Nets and SegNet."""
    epochs: Count = 100
    """Epochs of every training."""
    epoch_slices: CountOrOff = 0
    """Slices that a full-image model sees in an epoch; 0 is the training set."""
    least_steps: CountOrOff = 0
    """An epoch has at least this many batches, which 3D models would fall short of."""
    equal_budget_all: bool = True
    """Train every 2D network on patches at the full images' budget, not only U-Net."""
    patch_budget: Annotated[float, Field(ge=0, le=100)] = 0
    """A patch model sees this many times those pixels; 0 is all its patches."""
    batch_size: Count = 4
    """Slices' worth of pixels in a batch, for every model."""
    rate: Rate = 1e-3
    """Adam's first learning rate, which decays to a tenth."""
    betas: Betas = (0.9, 0.95)
    """Adam's decay rates of the gradient and of its square."""
    weight_power: Annotated[float, Field(ge=0, le=1)] = 1
    """A class weighs its share of the pixels to the power of minus this."""
    overlaps: Annotated[tuple[Overlap, ...], Listed, Field(min_length=1)] = (
        0,
        0.25,
        0.5,
        0.75,
    )
    """Overlaps in the study of Dice against time."""

    profiles: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {
            "volumes": 12,
            "phantom_shape": (16, 128, 128),
            "folds_run": 1,
            "pool_vendors": True,
            "size_2d": 128,
            "size_3d": 128,
            "patch": 32,
            "closing": 1,
            "shrink": 8,
            "levels": 3,
            "epochs": 10,
            "epoch_slices": 400,
            "least_steps": 100,
            "patch_budget": 2,
            "batch_size": 2,
            "rate": 5e-3,
            "weight_power": 0.35,
        },
        "quick": {
            "volumes": 6,
            "phantom_shape": (6, 64, 64),
            "scans": 90,
            "seeds": 1,
            "equal_budget_all": False,
            "folds_run": 1,
            "pool_vendors": True,
            "size_2d": 64,
            "size_3d": 64,
            "patch": 32,
            "overlap": 0.5,
            "closing": 1,
            "shrink": 8,
            "levels": 2,
            "epochs": 3,
            "epoch_slices": 120,
            "patch_budget": 1.5,
            "batch_size": 2,
            "rate": 1e-2,
            "weight_power": 0.35,
            "overlaps": (0, 0.5, 0.75),
        },
    }

    @field_validator("phantom_shape")
    @classmethod
    def _three_sides(cls, shape: tuple[int, ...]) -> tuple[int, ...]:
        if len(shape) not in (0, 3):
            raise ValueError("give three numbers, as in 16,128,128")
        return shape

    def rehearsal(self, phantom: bool) -> tuple[dict[str, Any], float]:
        if not phantom:
            return {"denoiser": "none"}, 1
        volumes = min(self.volumes, 2 * self.folds)
        slices = self.phantom_shape[0] if self.phantom_shape else 102  # the mean
        shape = (slices, 64, 64)
        fewer = {"volumes": volumes, "phantom_shape": shape, "denoiser": "none"}
        return fewer, 1 if self.epoch_slices else self.volumes / volumes
