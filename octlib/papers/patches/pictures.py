"""Pictures of scans."""

from dataclasses import replace
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from octlib.data.survey import coverage
from octlib.data.types import Dataset, Scan, as_volume
from octlib.papers.patches.examples import of_vendor
from octlib.papers.patches.layout import Layout, ResizedLabels, starts
from octlib.papers.patches.tiling import closed
from octlib.viz.outlines import legend_of, outlined, picture
from octlib.viz.palette import GREEN, ORANGE
from octlib.viz.scans import gallery


def wettest_slice(data: Dataset) -> Scan:
    """The slice with the most fluid, of the case with the most."""
    scan = data[coverage(data).sum(axis=1).idxmax()].read()
    fullest = np.count_nonzero(as_volume(scan.labels()), axis=(1, 2)).argmax()
    return scan.slice(int(fullest)) if scan.pixels.ndim == 3 else scan


def by_vendor(data: Dataset) -> Figure:
    tiles = []
    for vendor in sorted({str(case.vendor) for case in data}):
        scan = wettest_slice(of_vendor(data, vendor))
        title = f"{vendor}: a slice of {' x '.join(map(str, scan.pixels.shape))}"
        tiles.append((title, outlined(scan.pixels, scan.labels(), data.classes)))
    return gallery(tiles, 4, legend_of(data.classes))


def denoising(scan: Scan, layout: Layout) -> Figure:
    (noisy,) = replace(layout, denoiser="none")(scan).image
    (clean,) = layout(scan).image
    tiles = [
        ("resized", picture(noisy)),
        (f"denoiser: {layout.denoiser}", picture(clean)),
        ("what it removed", picture(noisy - clean)),
    ]
    return gallery(tiles, 3)


def patches(scan: Scan, layout: Layout) -> Figure:
    """Two neighbouring patches, and how many patches hold each pixel."""
    (image,) = layout(scan).image
    corners = starts(layout.size, layout.side, layout.overlap)

    def patch(top: int, left: int) -> np.ndarray:
        inside = np.zeros(image.shape)
        inside[top : top + layout.side, left : left + layout.side] = 1
        return inside

    visits = np.sum([patch(*corner) for corner in product(corners, corners)], axis=0)
    middle = corners[len(corners) // 2]
    before = corners[len(corners) // 2 - 1]
    pair = [(patch(middle, before), ORANGE), (patch(middle, middle), GREEN)]
    title = f"{len(corners) ** 2} patches: up to {visits.max():.0f} hold a pixel"
    tiles = [("two neighbours", picture(image, pair)), (title, picture(visits))]
    return gallery(tiles, 2)


def closing(scan: Scan, layout: Layout, classes: tuple[str, ...]) -> Figure:
    """A reference mask, with holes punched in it, and closed again."""
    (image,) = layout(scan).image
    (truth,) = ResizedLabels(layout.size)(scan)
    punched = truth * (np.random.default_rng(0).random(truth.shape) > 0.1)
    mended = closed(punched, (layout.closing, layout.closing))
    masks = {"reference": truth, "with holes": punched, "closed": mended}
    tiles = [(name, outlined(image, mask, classes)) for name, mask in masks.items()]
    return gallery(tiles, 3, legend_of(classes))
