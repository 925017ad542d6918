"""A labelled B-scan, for readers who have never seen one."""

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import distance_transform_edt

from octlib.data.phantoms.eye import INDEX, draw_eye
from octlib.data.phantoms.scanner import SPECTRALIS, b_scan
from octlib.viz.diagrams import annotated

_PATIENT = 3  # has all three lesions in the middle slice
_LESIONS = ("intraretinal fluid (IRF)", "subretinal fluid (SRF)", "pigment epithelial detachment (PED)")


def deepest(region: np.ndarray) -> tuple[float, float]:
    """The place that lies furthest inside a region."""
    row, column = np.unravel_index(distance_transform_edt(region).argmax(), region.shape)
    return float(row), float(column)


def labelled_b_scan() -> Figure:
    scan, layers = b_scan(draw_eye(_PATIENT), SPECTRALIS, 24, 0)
    assert scan.boundaries is not None
    edge = scan.pixels.shape[1] - 25
    surface, membrane = scan.boundaries[:, edge]
    parts = {name: deepest(scan.labels() == number) for number, name in enumerate(_LESIONS, start=1)}
    parts["inner limiting membrane (ILM)"] = (surface, edge)
    parts["retinal pigment epithelium (RPE)"] = (np.flatnonzero(layers[:, edge] == INDEX["RPE"]).mean(), edge)
    parts["choroid"] = (membrane + 35, edge)
    return annotated(scan.pixels, parts, "A B-scan (synthetic)", width=1.6)
