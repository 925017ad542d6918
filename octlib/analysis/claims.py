"""A paper's claims, and what a rerun says about them."""

import math
from dataclasses import dataclass
from typing import Literal

from octlib.analysis.intervals import Interval


@dataclass(frozen=True)
class Claim:
    """A statement with a rule that is fixed before the run.

    Attributes:
        rule: the estimate is "above" or "below" `margin`, or "within" `margin` of 0.
        paper: the paper's own figure for the estimate, where it gives one.
    """

    text: str
    rule: Literal["above", "below", "within"]
    margin: float = 0
    paper: float = math.nan

    def verdict(self, found: Interval, synthetic: bool = False, learned: bool = True) -> str:
        """It agrees if the whole interval meets the rule, and disagrees if none of it does."""
        if synthetic:
            return "illustration"
        if found.n == 0:
            return "not testable"
        if not learned:
            return "inconclusive"
        floor, ceiling = {
            "above": (self.margin, math.inf),
            "below": (-math.inf, self.margin),
            "within": (-self.margin, self.margin),
        }[self.rule]
        if floor < found.low and found.high < ceiling:
            return "agrees"
        return "disagrees" if found.high < floor or found.low > ceiling else "inconclusive"
