"""A predicted mask on disk, with an overlay to check it by."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageColor

from octlib.data.formats import itk
from octlib.data.reading import suffix
from octlib.data.types import Scan
from octlib.files import atomic
from octlib.viz.outlines import class_outlines, picture
from octlib.viz.palette import colour


def write_mask(
    mask: np.ndarray, scan: Scan, source: Path, classes: Sequence[str], out: Path, name: str
) -> None:
    """An image's mask is a PNG. A volume's is NIfTI, with the scan too if viewers cannot open it."""
    if mask.ndim == 3:
        like = source if suffix(source) in itk.SUFFIXES else None
        itk.write_nifti(mask, out / "masks" / f"{name}.nii.gz", scan.spacing_mm, like)
        if not like:
            itk.write_nifti(scan.pixels, out / "scans" / f"{name}.nii.gz", scan.spacing_mm, None)
        fullest = int(np.count_nonzero(mask, axis=(1, 2)).argmax()) if mask.any() else len(mask) // 2
        scan = scan.slice(fullest)
        mask = mask[fullest]
    else:
        image = Image.fromarray(mask * 255 if len(classes) == 1 else mask)
        if len(classes) > 1:
            image.putpalette(
                [0, 0, 0, *(part for label in classes for part in ImageColor.getrgb(colour(label)))]
            )
        with atomic(out / "masks" / f"{name}.png") as draft:
            image.save(draft, compress_level=1)
    with atomic(out / "overlays" / f"{name}.png") as draft:
        draft.write_bytes(
            cv2.imencode(".png", picture(scan.pixels, class_outlines(mask, classes))[..., ::-1])[1].data
        )
