"""Throughput."""

import time
from collections.abc import Sequence

from octlib.data.types import Scan
from octlib.inference.segmenter import Segmenter


def images_per_second(model: Segmenter, scans: Sequence[Scan], passes: int = 2) -> float:
    """From scans in memory to masks: the fastest of `passes` passes, since the first also warms up."""
    seconds = []
    for _ in range(passes):
        began = time.perf_counter()
        for _ in model.masks(scans):
            pass
        seconds.append(time.perf_counter() - began)
    return len(scans) / min(seconds)
