"""A `Job` names a network, its `TrainingData` and a `Recipe`. `train_grid` trains a list of jobs."""

from octlib.training.data import TrainingData
from octlib.training.grid import plan, reseeded, train_grid
from octlib.training.job import Job
from octlib.training.recipe import Recipe

__all__ = ["Job", "Recipe", "TrainingData", "plan", "reseeded", "train_grid"]
