"""Our BM3D beside deepinv's, on the same noisy phantom B-scans. Needs `pip install deepinv ptwt`.

Usage: python benchmarks/bm3d.py [SIDE]
"""

import sys
import time

import numpy as np
import torch
from deepinv.models import BM3D

from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.scanner import SPECTRALIS, b_scan
from octlib.prepare.bm3d import bm3d


def main(side: int) -> None:
    reference = BM3D(use_legacy=False)
    bm3d(np.eye(16), 0.1)  # compiles, once for an installation
    for patient, level in enumerate((10, 25, 50)):
        scanner, sigma = SPECTRALIS.sampling((49, side, side)), level / 255
        clean = b_scan(draw_eye(patient), scanner, 24, patient)[0].pixels / 255
        noisy = (clean + np.random.default_rng(level).normal(0, sigma, clean.shape)).astype(np.float32)
        began = time.perf_counter()
        with torch.no_grad():
            theirs = reference(torch.from_numpy(noisy)[None, None], sigma)[0, 0].numpy()
        between = time.perf_counter()
        ours = bm3d(noisy, sigma)
        seconds = between - began, time.perf_counter() - between
        psnr = [-10 * np.log10(np.mean((image - clean) ** 2)) for image in (theirs, ours)]
        print(
            f"sigma {level}/255: deepinv {psnr[0]:.2f} dB in {seconds[0]:.2f} s, "
            f"octlib {psnr[1]:.2f} dB in {seconds[1]:.2f} s: {seconds[0] / seconds[1]:.1f}x"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 572)
