"""Heidelberg's XML export: a picture for each B-scan, and a file that gives their order and geometry."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from octlib.data.formats.header import slice_distance
from octlib.data.formats.stacks import read_slices
from octlib.data.types import Scan
from octlib.errors import OctlibError


def pictures(path: Path) -> list[Path]:
    """The B-scans and fundus pictures of an export. Empty for any other XML file."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, OSError, ValueError, LookupError):
        return []
    return [_file(image, path) for kind in ("OCT", "LOCALIZER") for image in _images(root, kind)]


def read(path: Path) -> Scan:
    root = ElementTree.parse(path).getroot()
    series = [images for one in root.iter("Series") if (images := _images(one, "OCT"))]
    if len(series) != 1:
        raise OctlibError(f"{path} holds {len(series)} OCT scans, not one. Export each again on its own.")
    images = series[0]
    pixels = read_slices([_file(image, path) for image in images])
    in_plane = (_number(images[0], "ScaleY"), _number(images[0], "ScaleX"))
    if len(images) == 1:
        return Scan(pixels[0], in_plane)
    ends = [
        [[_number(image, f"{end}/Coord/{axis}") for axis in "XY"] for end in ("Start", "End")]
        for image in images
    ]
    return Scan(pixels, (slice_distance(np.array(ends)), *in_plane))


def _images(parent: ElementTree.Element, kind: str) -> list[ElementTree.Element]:
    return [image for image in parent.iter("Image") if image.findtext("ImageType/Type") == kind]


def _file(image: ElementTree.Element, export: Path) -> Path:
    """The address is one on the exporting computer, so only its last part holds."""
    return export.parent / re.split(r"[\\/]", image.findtext("ImageData/ExamURL", "").strip())[-1]


def _number(image: ElementTree.Element, name: str) -> float:
    return float(image.findtext(f"OphthalmicAcquisitionContext/{name}") or math.nan)
