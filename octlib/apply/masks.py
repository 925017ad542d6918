"""A case's files: its mask, as predicted or as a person corrected it, and an overlay to check it by."""

import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageColor

from octlib.data import doubts, images
from octlib.data.formats import itk
from octlib.data.formats.decoded import GREYS, with_palette
from octlib.data.reading import read_mask, suffix
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.owned import Keeper, content_hash
from octlib.viz.outlines import class_outlines, picture
from octlib.viz.palette import colour

_SAVED_AS = (*images.SUFFIXES, ".nii", ".nii.gz", ".nrrd", ".seg.nrrd", ".mha")
_MOST_PAINTS = 4


@dataclass(frozen=True)
class CaseFiles:
    """The files of the case `name`, whose scan was read from `source`."""

    keeper: Keeper
    name: str
    source: Path

    @property
    def overlay(self) -> str:
        return f"overlays/{self.name}.png"

    @property
    def scan_copy(self) -> str:
        return f"scans/{self.name}.nii.gz"

    @property
    def map(self) -> str:
        return f"maps/{self.name}.png"

    def masks(self) -> list[str]:
        """Its mask, and any that a person saved beside it in another format."""
        names = (f"masks/{self.name}{ending}" for ending in _SAVED_AS)
        folder = str(self.keeper.folder)  # making a Path of each name would take longer than looking for it
        return [name for name in names if os.path.exists(f"{folder}/{name}")]  # noqa: PTH110

    def corrections(self) -> list[str]:
        return list(filter(self.keeper.is_theirs, self.masks()))

    def correction_hash(self) -> str:
        return "".join(content_hash(self.keeper.folder / name) for name in self.corrections())

    def complete(self) -> bool:
        return bool(self.masks()) and (self.keeper.folder / self.overlay).exists()

    def write_mask(self, mask: np.ndarray, scan: Scan, classes: Sequence[str]) -> None:
        """An image's mask is a PNG. A volume's is NIfTI, with the scan too if viewers cannot open it."""
        name = f"masks/{self.name}{'.png' if mask.ndim == 2 else '.nii.gz'}"
        for other in set(self.masks()) - {name}:
            self.keeper.remove(other)
        like = self.source if suffix(self.source) in itk.SUFFIXES else None
        with self.keeper.writing(name) as draft:
            if mask.ndim == 2:
                _as_picture(mask, classes).save(draft, compress_level=1)
            else:
                itk.write_nifti(mask, draft, scan.spacing_mm, like)
        if mask.ndim == 3 and not like:
            with self.keeper.writing(self.scan_copy) as draft:
                itk.write_nifti(scan.pixels, draft, scan.spacing_mm, None)

    def write_overlay(self, mask: np.ndarray, scan: Scan, classes: Sequence[str]) -> None:
        """Of a volume, the slice with the most marked."""
        if mask.ndim == 3:
            fullest = int(np.count_nonzero(mask, axis=(1, 2)).argmax()) if mask.any() else len(mask) // 2
            scan = scan.slice(fullest)
            mask = mask[fullest]
        drawn = picture(scan.pixels, class_outlines(mask, classes))
        if self.keeper.is_theirs(self.overlay) and _shows(self.keeper.folder / self.overlay, drawn):
            return  # format 1 kept no hashes, and its overlays need not all be set aside
        with self.keeper.writing(self.overlay) as draft:
            _indexed(drawn, classes).save(draft, compress_type=zlib.Z_RLE)

    def write_map(self, rgb: np.ndarray) -> None:
        with self.keeper.writing(self.map) as draft:
            Image.fromarray(rgb).save(draft, compress_level=1)

    def read_mask(self, shape: tuple[int, ...], classes: Sequence[str]) -> np.ndarray:
        """The class numbers of its corrected mask, however a program stored them, or else of the model's."""
        path, *others = (self.keeper.folder / name for name in self.corrections() or self.masks())
        if others:
            raise OctlibError(f"{path} and {others[0]} may both be its corrected mask. Move one away.")
        if suffix(path) in images.SUFFIXES and len(shape) == 2:
            labels = _one_class(path) if len(classes) == 1 else _by_colour(path, classes)
        else:
            labels = self._on_the_scans_grid(path)
            labels = images.binary(labels, path) if len(classes) == 1 else labels
        if labels.shape != shape:
            raise OctlibError(
                f"{path} has the shape {labels.shape}, not {shape}. Save it at the scan's size, or delete it "
                "to have it drawn again."
            )
        if labels.min() < 0 or labels.max() > len(classes):
            raise OctlibError(
                f"{path} has values that stand for no class. Mark {', '.join(classes)} with 1, 2 and so "
                "on, or with the mask's own colours and a hard brush."
            )
        if doubts.look(labels) in ("inverted", "full"):
            raise OctlibError(f"{path} marks its whole edge, so it looks inverted. Invert it back.")
        return labels.astype(np.uint8)

    def _on_the_scans_grid(self, path: Path) -> np.ndarray:
        """The copy of a scan stores its axes in the scan's order, whichever of them is the finest."""
        copy = self.keeper.folder / self.scan_copy
        if copy.exists() and suffix(path) in itk.SUFFIXES:
            labels = read_mask(path, copy)
            return itk.as_stored(labels, copy) if labels.ndim == 3 else labels
        return read_mask(path, self.source)


def _palette(classes: Sequence[str]) -> list[tuple[int, ...]]:
    return [(0, 0, 0), *(ImageColor.getrgb(colour(name)) for name in classes)]


def _as_picture(mask: np.ndarray, classes: Sequence[str]) -> Image.Image:
    if len(classes) == 1:
        return Image.fromarray(mask * 255)
    return with_palette(mask, _palette(classes))


def _shows(path: Path, rgb: np.ndarray) -> bool:
    with suppress(OctlibError):
        return np.array_equal(np.asarray(images.open_image(path)), rgb)
    return False


def _indexed(overlay: np.ndarray, classes: Sequence[str]) -> Image.Image:
    """A third of the bytes to compress. The classes' colours take the places of the darkest greys."""
    palette = _palette(classes)
    indices = overlay[..., 0].copy()
    indices[indices < len(palette)] = 0
    for number, rgb in enumerate(palette[1:], start=1):
        indices[cv2.inRange(overlay, np.array(rgb), np.array(rgb)) > 0] = number
    return with_palette(indices, np.vstack([palette, GREYS[len(palette) :]]))


def _one_class(path: Path) -> np.ndarray:
    """Any paint marks the class. Among the many shades of a soft brush, those over half as bright count."""
    labels = read_mask(path).astype(np.int64)
    if len(np.unique(labels)) <= _MOST_PAINTS:
        return labels != 0
    channels = [(labels >> shift) & 255 for shift in (0, 8, 16)]
    brightness = np.where(labels >> 24, np.max(channels, axis=0), labels)
    return brightness > brightness.max() / 2


def _by_colour(path: Path, classes: Sequence[str]) -> np.ndarray:
    """Editors renumber a palette, or drop it. Its colours then still tell the classes, if they differ."""
    palette = _palette(classes)
    image = images.open_image(path)
    if image.mode in ("P", "RGB", "RGBA") and len(set(palette)) == len(palette):
        rgba = np.asarray(image.convert("RGBA"))
        shown = rgba[..., :3] * (rgba[..., 3:] > 0)
        matches = np.stack([(shown == rgb).all(axis=2) for rgb in palette])
        if matches.any(axis=0).all():
            return matches.argmax(axis=0)
    return read_mask(path)
