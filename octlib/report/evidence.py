"""Each stored claim with its evidence: the rule in words, the rows that it used, and a small plot."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from octlib.analysis.claims import RULES, Claim, Rows
from octlib.declaration import paper
from octlib.errors import MissingTableError
from octlib.report import summaries
from octlib.workflow.stored_runs import StoredRun

VERDICTS = ("agrees", "disagrees", "inconclusive", "illustration", "not testable")
_RULE_WORDS = {"above": "above {:g}", "below": "below {:g}", "within": "within {:g} of zero"}


@dataclass(frozen=True)
class Side:
    """The rows on one side of a claim.

    Attributes:
        values: for each column that picks the rows, its values in them.
    """

    table: str
    values: dict[str, list[str]]
    models: list[str]
    rows: int


@dataclass(frozen=True)
class Evidence:
    """A row of `claims.csv`.

    Attributes:
        stored, shown: the row as numbers, and as text for people.
        claim: None if the paper's claims have changed since the run.
    """

    run: StoredRun
    page: str
    stored: pd.Series
    shown: pd.Series
    claim: Claim | None

    def rule(self) -> str:
        return _RULE_WORDS[self.stored.rule].format(self.stored.margin)

    def sides(self) -> list[Side]:
        with suppress(MissingTableError):
            if self.claim and self.stored.n and "seeds" in self.stored:  # 0.2.0 had other rules
                return [self._side(rows) for rows in (self.claim.first, self.claim.second) if rows]
        return []

    def _side(self, rows: Rows) -> Side:
        found = rows.of(self.run)
        values = {column: [str(value) for value in found[column].unique()] for column in rows.wanted}
        return Side(f"{rows.table}.csv", values, list(found.model.unique()), len(found))

    def plot(self) -> dict[str, Any]:
        """Places on an axis from 0 to 100, which spans the margins, the interval and the paper's figure."""
        row = self.stored
        floor, ceiling = RULES[row.rule](row.margin).bounds()
        marks = {"floor": floor, "ceiling": ceiling, **row[["low", "estimate", "high", "paper"]]}
        finite = [value for value in marks.values() if math.isfinite(value)]
        start = min(finite)
        span = max(finite) - start or 1
        places = {name: 8 + 84 * (value - start) / span for name, value in marks.items()}
        return {name: None if math.isnan(x) else round(min(100, max(0, x)), 1) for name, x in places.items()}


def evidence(run: StoredRun) -> list[Evidence]:
    """In the order of `claims.csv`."""
    if "claims.csv" not in run.files():
        return []
    declared = {claim.text: claim for claim in paper(run.notebook).claims}
    pairs = zip(run["claims"].iterrows(), summaries.claims(run).iterrows(), strict=True)
    return [
        Evidence(run, f"claim-{number}.html", stored, shown, declared.get(stored.claim))
        for number, ((_, stored), (_, shown)) in enumerate(pairs, start=1)
    ]


def by_verdict(claims: list[Evidence]) -> dict[str, list[Evidence]]:
    return {verdict: [each for each in claims if each.stored.verdict == verdict] for verdict in VERDICTS}
