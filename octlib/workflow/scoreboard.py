"""The rows of `claims.csv`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from octlib.analysis.claims import Claim
from octlib.analysis.intervals import Interval
from octlib.data.types import Dataset


class Scoreboard:
    """A notebook's claims, by key, and the evidence on each as it comes in."""

    def __init__(self, profile: str, claims: Mapping[str, Claim]) -> None:
        self.profile = profile
        self.claims = claims
        self.rows: dict[str, dict[str, Any]] = {}

    def rules(self) -> pd.DataFrame:
        return pd.DataFrame([vars(claim) for claim in self.claims.values()]).rename(columns={"text": "claim"})

    def judge(self, key: str, found: Interval, data: Dataset, learned: bool = True) -> None:
        claim = self.claims[key]
        self.rows[key] = {
            "claim": claim.text,
            "data": data.name,
            "profile": self.profile,
            "rule": claim.rule,
            "margin": claim.margin,
            "paper": claim.paper,
            **vars(found),
            "verdict": claim.verdict(found, data.synthetic, learned),
        }

    def table(self) -> pd.DataFrame:
        """Every claim must have been judged, so that none can drop out unseen."""
        return pd.DataFrame([self.rows[key] for key in self.claims])
