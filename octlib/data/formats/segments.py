"""Masks as 3D Slicer and ITK-SNAP save them: in layers, cropped, or with their axes in another order."""

from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from octlib.data.images import MAX_LABELS
from octlib.errors import OctlibError


def flattened(image: Any) -> Any:
    """Layers of segments as one mask. Where segments overlap the smaller wins, so that none is hidden.

    Segments keep their values, unless two share one. Then all are numbered in order, from 1.
    """
    import SimpleITK

    if image.GetNumberOfComponentsPerPixel() == 1:
        return image
    layers = np.moveaxis(SimpleITK.GetArrayFromImage(image), -1, 0)
    segments = _listed(image) or [
        (index, int(value))
        for index, layer in enumerate(layers)
        for value in np.unique(layer[layer != 0])[: MAX_LABELS + 1].tolist() or [1]
    ]
    values = [value for _, value in segments]
    numbers = values if len(set(values)) == len(values) else range(1, len(values) + 1)
    regions = [np.flatnonzero(layers[index] == value) for index, value in segments]
    labels = np.zeros(layers.shape[1:], np.int32)
    smallest_first = sorted(zip(numbers, regions, strict=True), key=lambda pair: len(pair[1]))
    for number, region in reversed(smallest_first):
        labels.flat[region] = number
    flat = SimpleITK.GetImageFromArray(labels)
    flat.CopyInformation(image)
    return flat


def _listed(image: Any) -> list[tuple[int, int]]:
    """The layer and the value of each segment in Slicer's notes."""
    numbers = takewhile(lambda number: image.HasMetaDataKey(f"Segment{number}_Layer"), count())
    return [
        (int(image.GetMetaData(f"Segment{n}_Layer")), int(image.GetMetaData(f"Segment{n}_LabelValue")))
        for n in numbers
    ]


def placed(mask: Any, scan: Any, path: Path) -> Any:
    """The mask on its scan's grid, if its geometry says that it was reoriented or cropped. Else unchanged."""
    import SimpleITK

    if mask.GetDimension() != scan.GetDimension() or not _was_moved(mask, scan):
        return mask
    moved = SimpleITK.Resample(
        mask,
        scan.GetSize(),
        SimpleITK.Transform(mask.GetDimension(), SimpleITK.sitkIdentity),
        SimpleITK.sitkNearestNeighbor,
        scan.GetOrigin(),
        scan.GetSpacing(),
        scan.GetDirection(),
    )
    before, after = (np.count_nonzero(SimpleITK.GetArrayViewFromImage(image)) for image in (mask, moved))
    if after < before:
        raise OctlibError(f"{path} marks pixels outside its scan. Export it with that scan as the reference.")
    return moved


def _was_moved(mask: Any, scan: Any) -> bool:
    """Whether the mask has the scan's voxels and lies in it, but in another order or in only a part.

    Scripts often save a mask with a default geometry, which then fails one of these tests.
    """
    to_scan = np.linalg.inv(_voxel(scan))
    steps = to_scan @ _voxel(mask)
    start = to_scan @ np.subtract(mask.GetOrigin(), scan.GetOrigin())
    centre = start + steps @ np.subtract(mask.GetSize(), 1) / 2
    whole = np.rint(steps)
    same_voxels = np.allclose(steps, whole, atol=1e-3) and (np.abs(whole).sum(axis=0) == 1).all()
    inside = (centre > -0.5).all() and (centre < np.subtract(scan.GetSize(), 0.5)).all()
    reoriented = not np.array_equal(whole, np.eye(len(whole)))
    cropped = mask.GetSize() != scan.GetSize() and np.rint(start).any()
    return bool(same_voxels and inside and (reoriented or cropped))


def _voxel(image: Any) -> np.ndarray:
    """A column for each axis: where one step along it leads in space."""
    return np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing()
