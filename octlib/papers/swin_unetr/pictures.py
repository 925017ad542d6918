"""Pictures of scans."""

from functools import cache

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from octlib.data.splits import sample
from octlib.data.survey import coverage
from octlib.data.types import Dataset, Scan
from octlib.papers.swin_unetr.flatten import Flatten, equalise, region_of_interest
from octlib.training.cache import TrainedModel
from octlib.training.grid import Grid
from octlib.training.recipe import Augment
from octlib.viz.outlines import B_SCAN_ASPECT, legend_of, outlined, picture
from octlib.viz.palette import GREEN, ORANGE
from octlib.viz.scans import gallery


def richest(data: Dataset) -> Scan:
    """The scan with the most kinds of lesion, and of those, the most of the first."""
    covered = coverage(data)
    ranked = covered.assign(kinds=(covered > 0).sum(axis=1))
    return data[ranked.sort_values(["kinds", data.classes[0]]).index[-1]].read()


def with_lesions(data: Dataset) -> Figure:
    marked = coverage(data).sum(axis=1) > 0
    tiles = []
    for case in sample(data.subset(case for case in data if marked[case.name]), 8):
        scan = case.read()
        title = f"{case.name} {case.vendor or ''}"
        tiles.append((title, outlined(scan.pixels, scan.labels(), data.classes)))
    return gallery(tiles, 4, legend_of(data.classes))


def region(scan: Scan, classes: tuple[str, ...]) -> Figure:
    kept, membrane = region_of_interest(scan)
    below = np.arange(len(kept))[:, None] > membrane
    outlines = [(below, ORANGE), (kept, GREEN)]
    tiles = [
        ("scan and lesions", outlined(scan.pixels, scan.labels(), classes)),
        ("boundaries", picture(scan.pixels, outlines, B_SCAN_ASPECT)),
        (f"kept: {kept.mean():.0%}", picture(scan.pixels * kept, (), B_SCAN_ASPECT)),
    ]
    legend = {"region of interest": GREEN, "below BM": ORANGE}
    return gallery(tiles, 3, legend | legend_of(classes))


def levelling(scan: Scan, classes: tuple[str, ...], flatten: Flatten) -> Figure:
    view = flatten(scan)
    equalised = equalise(scan.pixels, view.region)
    there = view.coverage(scan.labels(), len(classes))
    back = [view.to_scan(plane) > 0.5 for plane in there]
    outlines = list(zip(back, legend_of(classes).values(), strict=True))
    tiles = [
        ("after CLAHE", picture(equalised, (), B_SCAN_ASPECT)),
        ("levelled", picture(view.levelled(equalised), (), B_SCAN_ASPECT)),
        (f"network input, {flatten.size} x {flatten.size}", picture(view.image)),
        ("the mask, there and back", picture(scan.pixels, outlines, B_SCAN_ASPECT)),
    ]
    return gallery(tiles, 4, legend_of(classes))


def augmented(
    scan: Scan, classes: tuple[str, ...], flatten: Flatten, augmentation: Augment
) -> Figure:
    view = flatten(scan)
    planes = view.image[None], view.coverage(scan.labels(), len(classes))
    copies = [torch.from_numpy(array).expand(5, -1, -1, -1) for array in planes]
    images, targets = augmentation(copies[0], copies[1], np.random.default_rng(1))
    legend = legend_of(classes)
    tiles = []
    for (image,), masks in zip(images.numpy(), targets.numpy(), strict=True):
        tiles.append(
            ("", picture(image, list(zip(masks, legend.values(), strict=True))))
        )
    return gallery(tiles, 5, legend)


def disagreements(cases: pd.DataFrame, data: Dataset, grid: Grid) -> Figure:
    """The four scans whose mean Dice varies most between the models."""
    first_seed = cases[cases.seed == cases.seed.min()]
    scores = first_seed.pivot_table("dice", "case", "model", sort=False)
    predictor = cache(TrainedModel.predictor)
    tiles = []
    for case in scores.var(axis=1).nlargest(4).index:
        scan = data[case].read()
        reference = outlined(scan.pixels, scan.labels(), data.classes)
        tiles.append((f"{case}: reference", reference))
        for model, dice in scores.loc[case].items():
            (mask,) = predictor(grid.where(model=model).testing(case)).masks([scan])
            title = f"{model}: Dice {dice:.2f}"
            tiles.append((title, outlined(scan.pixels, mask, data.classes)))
    return gallery(tiles, 1 + len(scores.columns), legend_of(data.classes))
