"""`octlib predict faz` from the shell: a cold start, then 1,000 and 10,000 images of `socta`, over and over.

Usage: python benchmarks/predict.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from octlib.files import data_home


def main() -> None:
    images = sorted((data_home() / "socta").glob("*/imgs/*.png"))
    for count in (1, 1, 1000, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "in")).mkdir()
            for index, image in enumerate(islice(cycle(images), count)):
                shutil.copyfile(image, folder / f"{index}.png")
            words = ["predict", "faz", str(folder), "--field-mm", "2.4", "--out", f"{scratch}/out"]
            began = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "octlib", *words], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            assert status == 0
        print(f"{count} images: {seconds:.2f} s, {count / seconds:.1f} a second, {usage.ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
