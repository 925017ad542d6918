"""Pictures of scans."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from octlib.analysis.morphometry import RegionMeasures, largest_contour
from octlib.data.phantoms.noise import blur
from octlib.data.phantoms.octa import draw_octa
from octlib.data.splits import sample
from octlib.data.types import Dataset, Scan
from octlib.inference.segmenter import Segmenter
from octlib.papers.lwbna.clarity import clarity
from octlib.viz.anatomy import deepest
from octlib.viz.diagrams import annotated
from octlib.viz.outlines import REFERENCE, picture
from octlib.viz.palette import RED
from octlib.viz.scans import gallery


def labelled_angiogram() -> Figure:
    scan = draw_octa(2)
    smooth = blur(scan.pixels, 1.5)
    smooth[:20] = smooth[90:] = smooth[:, :150] = smooth[:, -10:] = 0
    parts = {
        "a vessel": deepest(smooth == smooth.max()),
        "foveal avascular zone (FAZ)": deepest(scan.labels()),
        "the mesh of capillaries": (200, 215),
    }
    return annotated(scan.pixels, parts, "An OCT angiogram (synthetic)", width=1)


def by_clarity(data: Dataset) -> Figure:
    """Five scans, from the clearest to the least clear."""
    scans = [case.read() for case in sample(data, 40)]
    scans.sort(key=lambda scan: -clarity(scan.pixels))
    tiles = []
    for index in np.linspace(0, len(scans) - 1, 5):
        scan = scans[round(index)]
        outlined = picture(scan.pixels, [(scan.labels(), REFERENCE)])
        tiles.append((f"clarity {clarity(scan.pixels):.2f}", outlined))
    return gallery(tiles, 5, {"reference FAZ": REFERENCE})


def measuring(scan: Scan, found: np.ndarray, measures: RegionMeasures) -> Figure:
    """A scan, the threshold method's largest region, and the reference."""
    tiles = [("scan", picture(scan.pixels))]
    unit = measures.unit
    for name, mask, paint in [
        ("threshold method", largest_contour(found)[0], RED),
        ("reference", scan.labels(), REFERENCE),
    ]:
        area, perimeter, circularity = measures.shape(mask, scan).values()
        title = (
            f"{name}\narea {area:.3g} {unit}\u00b2, perimeter {perimeter:.3g} {unit}"
            f"\ncircularity {circularity:.2f}"
        )
        tiles.append((title, picture(scan.pixels, [(mask, paint)])))
    return gallery(tiles, 3)


def hardest(
    cases: pd.DataFrame, data: Dataset, segmenters: Mapping[str, Segmenter]
) -> Figure:
    """A row for each of these models, on the images with the lowest mean Dice."""
    main = cases[cases.experiment == "main"]
    worst = main.groupby("case").dice.mean().nsmallest(5).index
    scores = cases.set_index(["model", "case"]).dice
    tiles = []
    for name, model in segmenters.items():
        for case in worst:
            scan = data[case].read()
            outlines = [(scan.labels(), REFERENCE), (next(model.masks([scan])), RED)]
            title = f"{name}\n{case}: Dice {scores[name, case]:.2f}"
            tiles.append((title, picture(scan.pixels, outlines)))
    return gallery(tiles, len(worst), {"reference": REFERENCE, "model": RED})


def side_by_side(scan: Scan, segmenters: Mapping[str, Segmenter]) -> Figure:
    """A scan, its reference and each model's mask."""
    tiles = [("scan", picture(scan.pixels)), ("reference", picture(scan.labels()))]
    for name, model in segmenters.items():
        tiles.append((name, picture(next(model.masks([scan])))))
    return gallery(tiles, 5)
