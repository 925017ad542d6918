"""Our BM3D against deepinv's, on phantom B-scans with Gaussian noise. Both run on the CPU.

`python -m octlib.bench.denoising [SIDE]` compares them at three levels of noise.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated

import numpy as np
import torch
import typer

from octlib.bench.harness import Contest, timed
from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.scanner import SPECTRALIS, b_scan
from octlib.prepare.bm3d import bm3d as our_bm3d
from octlib.prepare.view import resize

_MISSING = "The baseline for BM3D is missing. Run: pip install deepinv ptwt"


def _has_deepinv() -> bool:
    return bool(find_spec("deepinv") and find_spec("ptwt"))


def _contest(clean: np.ndarray, noise: np.ndarray, sigma: float) -> Contest:
    """Each side denoises `clean + noise`, and returns its PSNR."""
    from deepinv.models import BM3D

    noisy = (clean + noise).astype(np.float32)
    our_bm3d(noisy[:64, :64], sigma)  # compiles

    def psnr(denoised: np.ndarray) -> float:
        return -10 * math.log10(np.square(denoised - clean).mean())

    @torch.no_grad()
    def deepinv() -> float:
        denoised = BM3D(use_legacy=False)(torch.from_numpy(noisy)[None, None], sigma)
        return psnr(denoised[0, 0].numpy())

    return Contest(
        name="bm3d",
        baseline=deepinv,
        ours=lambda: psnr(our_bm3d(noisy, sigma)),
        agreement=lambda theirs, ours: theirs - ours,
        meaning="PSNR lost, in dB",
        limits=(-math.inf, 0.3),
        turns=0,
    )


def bm3d() -> Iterator[Contest]:
    """One 572 x 572 B-scan with noise of SD 25 in 255."""
    if not _has_deepinv():
        print(f"bm3d is left out. {_MISSING}")
        return
    scan, _ = b_scan(draw_eye(0), replace(SPECTRALIS, speckle=0), 24, 0)
    clean = resize(scan.pixels, (572, 572)) / 255
    sigma = 25 / 255
    noise = sigma * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    yield _contest(clean, noise, sigma)


def main(side: Annotated[int, typer.Argument(min=64, help="Of the B-scans, in pixels.")] = 572) -> None:
    """Compare our BM3D with deepinv's at three levels of noise."""
    if not _has_deepinv():
        raise SystemExit(_MISSING)
    scanner = SPECTRALIS.sampling((49, side, side))
    for patient, level in enumerate((10, 25, 50)):
        scan, _ = b_scan(draw_eye(patient), scanner, 24, patient)
        sigma = level / 255
        noise = np.random.default_rng(level).normal(0, sigma, scan.pixels.shape)
        contest = _contest(scan.pixels / 255, noise, sigma)
        their_seconds, their_psnr = timed(contest.baseline)
        our_seconds, our_psnr = timed(contest.ours)
        print(
            f"sigma {level}/255: deepinv {their_psnr:.2f} dB in {their_seconds:.2f} s, "
            f"octlib {our_psnr:.2f} dB in {our_seconds:.2f} s: {their_seconds / our_seconds:.1f}x"
        )


if __name__ == "__main__":
    typer.run(main)
