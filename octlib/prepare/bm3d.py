"""BM3D (Dabov et al. 2007), both stages: denoising by filtering stacks of similar blocks together.

Where we differ: stacks are always full, with no cut-off on the blocks' distance; the first stage transforms
blocks with the Haar wavelet in place of bior1.5; and the second takes every fourth block, not every third.
OpenCV treats the method as patented; see docs/patches.md.
"""

import math

import numpy as np
from numba import njit, prange
from scipy.fft import dct

BLOCK = 8
SEARCH = 32
HARD_THRESHOLD = 2.7
_BANDS = 16  # rows of work; fixed, so that the sums do not depend on the number of threads


def noise_level(image: np.ndarray) -> float:
    """The SD of white noise, from the median of the finest diagonal detail (Donoho and Johnstone 1994)."""
    even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2].astype(np.float32)
    detail = np.abs(even[::2, ::2] - even[::2, 1::2] - even[1::2, ::2] + even[1::2, 1::2]) / 2
    return float(np.median(detail[detail > 0]) / 0.6745) if detail.any() else 0.0  # padding has no noise


def bm3d(image: np.ndarray, sigma: float | None = None) -> np.ndarray:
    """Denoise a grey image. `sigma`, the noise's SD in the image's units, is estimated if not given."""
    sigma = noise_level(image) if sigma is None else sigma
    if sigma == 0:
        return image.astype(np.float32)
    stages = (_haar(BLOCK), 16, 3, False), (dct(np.eye(BLOCK), norm="ortho", axis=0), 32, 4, True)
    window = np.outer(np.kaiser(BLOCK, 2), np.kaiser(BLOCK, 2)).astype(np.float32)
    margin = SEARCH // 2
    (rows, columns) = image.shape
    extra = [(margin, margin + max(0, BLOCK - side)) for side in image.shape]
    noisy = np.pad((image / sigma).astype(np.float32), extra, "symmetric")
    estimate = noisy
    for basis, stack, step, wiener in stages:
        across = np.kron(basis, basis).astype(np.float32)
        along = _haar(stack).astype(np.float32)
        sums = _stage(noisy, estimate, across, along, window, step, wiener).sum(axis=0)
        inside = np.s_[margin : margin + rows, margin : margin + columns]
        estimate = np.pad(sums[0][inside] / sums[1][inside], extra, "symmetric")
    return estimate[inside] * np.float32(sigma)


def _haar(size: int) -> np.ndarray:
    """The orthonormal Haar matrix."""
    if size == 1:
        return np.ones((1, 1))
    return np.vstack([np.kron(_haar(size // 2), [1, 1]), np.kron(np.eye(size // 2), [1, -1])]) / math.sqrt(2)


@njit(cache=True, fastmath=True)
def _match(guide: np.ndarray, top: int, left: int, places: np.ndarray) -> None:
    """Fill `places` with the corners of the blocks most like the one at (top, left), nearest first."""
    nearest = np.full(len(places), np.float32(1e30))
    distances = np.empty(SEARCH, np.float32)
    first = left - SEARCH // 2
    for y in range(top - SEARCH // 2, top + SEARCH // 2):
        distances[:] = 0
        for i in range(BLOCK):
            own = guide[top + i, left:]
            line = guide[y + i, first:]
            for k in range(SEARCH):  # a whole row of candidates at once, which vectorises
                total = np.float32(0)
                for j in range(BLOCK):
                    total += (own[j] - line[k + j]) ** 2
                distances[k] += total
        if y == top:
            distances[SEARCH // 2] = -1  # the block itself is always in its stack
        for k in range(SEARCH):
            if distances[k] < nearest[len(places) - 1]:
                slot = len(places) - 1
                while slot and nearest[slot - 1] > distances[k]:
                    nearest[slot] = nearest[slot - 1]
                    places[slot, 0] = places[slot - 1, 0]
                    places[slot, 1] = places[slot - 1, 1]
                    slot -= 1
                nearest[slot] = distances[k]
                places[slot, 0] = y
                places[slot, 1] = first + k


@njit(cache=True, fastmath=True)
def _stack(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    blocks = np.empty((len(places), BLOCK * BLOCK), np.float32)
    for n in range(len(places)):
        for i in range(BLOCK):
            line = image[places[n, 0] + i, places[n, 1] :]
            for j in range(BLOCK):
                blocks[n, i * BLOCK + j] = line[j]
    return blocks


@njit(cache=True, fastmath=True)
def _shrink(spectrum: np.ndarray, pilot: np.ndarray, wiener: bool) -> float:
    """Filter a stack's spectrum in place, for noise of SD 1. Returns the noise variance that remains."""
    remaining = np.float32(0)
    for n in range(len(spectrum)):
        for k in range(BLOCK * BLOCK):
            power = pilot[n, k] * pilot[n, k]
            gain = power / (power + np.float32(1)) if wiener else np.float32(power > HARD_THRESHOLD**2)
            spectrum[n, k] *= gain
            remaining += gain * gain
    return max(float(remaining), 1.0)


@njit(cache=True, fastmath=True, parallel=True, error_model="numpy")
def _stage(
    noisy: np.ndarray,
    guide: np.ndarray,
    across: np.ndarray,
    along: np.ndarray,
    window: np.ndarray,
    step: int,
    wiener: bool,
) -> np.ndarray:
    """For each band, the weighted sum of the filtered blocks and the sum of the weights."""
    margin = SEARCH // 2
    last_top = noisy.shape[0] - margin - BLOCK
    last_left = noisy.shape[1] - margin - BLOCK
    sums = np.zeros((_BANDS, 2, noisy.shape[0], noisy.shape[1]), np.float32)
    forward = np.ascontiguousarray(across.T)
    back = np.ascontiguousarray(along.T)
    for band in prange(_BANDS):
        places = np.zeros((len(along), 2), np.int64)
        for top in range(margin + band * step, last_top + step, _BANDS * step):
            for left in range(margin, last_left + step, step):
                _match(guide, min(top, last_top), min(left, last_left), places)
                spectrum = along @ _stack(noisy, places) @ forward
                pilot = along @ _stack(guide, places) @ forward if wiener else spectrum
                weight = np.float32(1 / _shrink(spectrum, pilot, wiener))
                blocks = back @ spectrum @ across
                for n in range(len(places)):
                    for i in range(BLOCK):
                        y = places[n, 0] + i
                        x = places[n, 1]
                        values = sums[band, 0, y, x:]
                        weights = sums[band, 1, y, x:]
                        for j in range(BLOCK):
                            values[j] += weight * window[i, j] * blocks[n, i * BLOCK + j]
                            weights[j] += weight * window[i, j]
    return sums
