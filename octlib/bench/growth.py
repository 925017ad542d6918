"""`python -m octlib.bench.growth`: how the time of `predict` grows with a real-size volume's slices."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import SimpleITK
import tifffile
import torch
import typer
from PIL import Image

import octlib
from octlib.bench.harness import empty_home, timed
from octlib.bench.pipelines import NARROW_UNET, TINY_VLFAT
from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.scanner import FLUIDS, SPECTRALIS, volume
from octlib.inference.saved import save
from octlib.inference.segmenter import Segmenter
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.sliding import SlidingSegmenter
from octlib.papers.swin_unetr.flatten import Flatten
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.vlfat.classifier import Classifier
from octlib.papers.vlfat.slices import SliceStack

MOST = 12
"""Ten times the slices may take this many times as long."""


def saved_models(folder: Path) -> Iterator[Path]:
    """A small untrained model of each paper that takes volumes."""
    torch.manual_seed(0)
    swin = partial(swin_unetr, features=12, light=True)
    vlfat = partial(TINY_VLFAT, classes=len(FLUIDS))
    models = {
        "patches": (NARROW_UNET, SlidingSegmenter(NARROW_UNET(), Layout(128, "median", patch=64), FLUIDS)),
        "swin_unetr": (swin, Segmenter(swin(), Flatten(96), FLUIDS)),
        "vlfat": (vlfat, Classifier(vlfat(), SliceStack(64, 0.5), FLUIDS)),
    }
    for name, (build, model) in models.items():
        save(model, build, folder / name, training={})
        yield folder / name


def stored(pixels: np.ndarray, folder: Path) -> dict[str, Path]:
    """The same volume in each format."""
    paths = {"TIFF": folder / "volume.tif", "NIfTI": folder / "volume.nii.gz", "folder": folder / "volume"}
    paths["folder"].mkdir(parents=True)
    tifffile.imwrite(paths["TIFF"], pixels, photometric="minisblack")
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(pixels), paths["NIfTI"])
    for index, image in enumerate(pixels):
        Image.fromarray(image).save(paths["folder"] / f"{index}.png")
    return paths


def seconds_to_predict(model: Path, scan: Path) -> float:
    """Into a new folder and with an empty cache, so that nothing is left from an earlier turn."""
    with empty_home("OCTLIB_CACHE"), tempfile.TemporaryDirectory() as out:
        seconds, found = timed(partial(octlib.predict, model, scan, out, slices=True))
    if found.problems:
        raise SystemExit("\n".join(found.problems))
    return seconds


def _medians(model: Path, scans: list[Path], turns: int) -> list[float]:
    """The scans take turns, so that a busy spell slows them alike."""
    seconds_to_predict(model, scans[0])  # imports and warms up
    seconds = [[seconds_to_predict(model, scan) for scan in scans] for _ in range(turns)]
    return np.median(seconds, axis=0).tolist()


def _phantom(slices: int) -> np.ndarray:
    return volume(draw_eye(0), SPECTRALIS.sampling((slices, 496, 512)), seed=0).pixels


def main(
    slices: Annotated[int, typer.Argument(min=2, help="Of the smaller volume.")] = 25,
    turns: Annotated[int, typer.Option(min=1, help="Timed calls for each median.")] = 3,
) -> None:
    """Time each model on SLICES B-scans of 496 x 512 and on ten times as many, in each format."""
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        few = stored(_phantom(slices), Path(scratch, "few"))
        many = stored(_phantom(10 * slices), Path(scratch, "many"))
        print(f"{'model':12}{'format':8}{slices:6} slices{10 * slices:6} slices   ratio")
        for model in saved_models(Path(scratch)):
            for name in few:
                short, long = _medians(model, [few[name], many[name]], turns)
                ratios.append(long / short)
                print(f"{model.name:12}{name:8}{short:11.2f} s{long:11.2f} s{ratios[-1]:8.1f}", flush=True)
    if max(ratios) > MOST:
        raise SystemExit(f"Ten times the slices took {max(ratios):.1f} times as long. The limit is {MOST}.")


if __name__ == "__main__":
    typer.run(main)
