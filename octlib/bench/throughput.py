"""`python -m octlib.bench.throughput`: `octlib predict faz` from a cold start, on ever more images.

Each is a 6 mm field of 420 pixels, made by mirroring a scan. It needs the data set `socta`,
and Linux for the peak memory.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from octlib.bench.harness import timed
from octlib.files import data_home


def _peak_megabytes(scans: Path, out: Path) -> int:
    """Predict in a new process."""
    words = ["predict", "faz", str(scans), "--field-mm", "6", "--out", str(out)]
    with subprocess.Popen([sys.executable, "-m", "octlib", *words], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The prediction failed, so it was not timed.")
    return usage.ru_maxrss // 1024


def _write_field(source: Path, path: Path) -> None:
    crop = np.asarray(Image.open(source).convert("L").resize((168, 168)))
    Image.fromarray(np.pad(crop, 126, "reflect")).save(path)


def main(images: Annotated[int, typer.Argument(min=1)] = 1000) -> None:
    """Time one image twice, then IMAGES, then ten times as many."""
    sources = sorted((data_home() / "socta").glob("*/imgs/*.png"))
    if not sources:
        raise SystemExit("The data set 'socta' is not in $OCTLIB_DATA. Run `octlib fetch socta`.")
    for count in (1, 1, images, 10 * images):
        with tempfile.TemporaryDirectory() as scratch:
            scans = Path(scratch, "scans")
            scans.mkdir()
            for index, source in enumerate(islice(cycle(sources), count)):
                _write_field(source, scans / f"{index}.png")
            seconds, megabytes = timed(partial(_peak_megabytes, scans, Path(scratch, "out")))
        print(f"{count} images: {seconds:.2f} s, {count / seconds:.1f} a second, {megabytes} MB")


if __name__ == "__main__":
    typer.run(main)
