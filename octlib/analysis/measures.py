"""What a claim estimates, in words and in code."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from octlib.analysis.intervals import contrast_interval, difference_interval
from octlib.analysis.jackknife import Interval


@dataclass(frozen=True)
class Measure:
    """`compute` takes a claim's first rows and, in a comparison, its second. `words` say all that it does."""

    words: str
    compute: Callable[..., Interval]


def paired_difference(column: str) -> Measure:
    """For two models."""
    words = (
        f"The mean `{column}` of the first rows minus that of the second, over the cases where both have one."
    )
    return Measure(words, partial(difference_interval, column=column))


DICE_DIFFERENCE = paired_difference("dice")
DICE_CONTRAST = Measure(
    "The mean `dice` of the first rows minus that of the second, each over all its rows that have one.",
    contrast_interval,
)
