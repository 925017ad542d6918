"""Random textures."""

import cv2
import numpy as np


def blur(image: np.ndarray, across: float, down: float | None = None) -> np.ndarray:
    """Gaussian blur, with standard deviations in pixels."""
    return cv2.GaussianBlur(image.astype(np.float32, copy=False), (0, 0), across, sigmaY=down or across)


def clouds(random: np.random.Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> np.ndarray:
    """Smooth noise of SD near 1, with about `cells` blobs down and across."""
    coarse = random.standard_normal((cells[0] + 1, cells[1] + 1), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def to_bytes(image: np.ndarray) -> np.ndarray:
    return (255 * image.clip(0, 1)).astype(np.uint8)
