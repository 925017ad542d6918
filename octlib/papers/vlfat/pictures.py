"""Pictures of scans."""

import numpy as np
import torch
from matplotlib.figure import Figure

from octlib.data.load import PHANTOM
from octlib.data.types import Dataset, as_volume
from octlib.papers.vlfat.corrupt import CORRUPTIONS
from octlib.papers.vlfat.phantom import telling_slice
from octlib.papers.vlfat.slices import SliceStack
from octlib.viz.outlines import B_SCAN_ASPECT, picture
from octlib.viz.scans import gallery


def by_class(data: Dataset) -> Figure:
    """A slice of one volume of each class."""
    tiles = []
    for name in data.diagnoses():
        case = next(case for case in data if case.diagnosis == name)
        volume = as_volume(case.read().pixels)
        index = telling_slice(case) if data.name == PHANTOM else len(volume) // 2
        tiles.append((name, picture(volume[index], aspect=B_SCAN_ASPECT)))
    return gallery(tiles, 5)


def corruptions(data: Dataset, preprocessing: SliceStack) -> Figure:
    """A prepared slice, and each corruption of it, all on one scale of grey."""
    volume = torch.from_numpy(preprocessing(data.cases[0].read()))
    middle = volume[len(volume) // 2][None]
    torch.manual_seed(0)
    shown = {"network input": middle}
    for name, corrupt in CORRUPTIONS.items():
        shown[name] = corrupt(middle, np.random.default_rng(4))
    greys = float(middle.min()), float(middle.max())
    tiles = [(name, picture(x[0].numpy(), greys=greys)) for name, x in shown.items()]
    return gallery(tiles, 6)
