"""A paper's claims as data: which rows, which measure, which rule, which figure."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from octlib.analysis.columns import require
from octlib.analysis.intervals import NO_ESTIMATE, Interval


class Tables(Protocol):
    """A run's stored tables, by name."""

    def __getitem__(self, name: str, /) -> pd.DataFrame: ...


class Rows:
    """The rows of a stored table whose columns have the wanted values.

    A value may be a tuple of alternatives, or a function from the column to the rows to keep. It sees the
    rows that the conditions before it have left.
    """

    def __init__(self, table: str = "cases", /, **wanted: Any) -> None:
        self.table = table
        self.wanted = wanted

    def of(self, tables: Tables) -> pd.DataFrame:
        rows = tables[self.table]
        require(rows, *self.wanted)
        for column, value in self.wanted.items():
            if callable(value):
                rows = rows[value(rows[column])] if len(rows) else rows
            else:
                rows = rows[rows[column].isin(value if isinstance(value, tuple) else [value])]
        return rows


def all_but(*values: str) -> Callable[[pd.Series], pd.Series]:
    """A condition for `Rows` that, unlike a list of names, lets through a model that a reader has added."""
    return lambda column: ~column.isin(values)


@dataclass(frozen=True)
class Rule:
    """Where an estimate must lie for a claim to hold: `Above`, `Below` or `Within`."""

    margin: float

    def bounds(self) -> tuple[float, float]:
        raise NotImplementedError


class Above(Rule):
    """The estimate exceeds the margin."""

    def bounds(self) -> tuple[float, float]:
        return self.margin, math.inf


class Below(Rule):
    """The estimate falls short of the margin."""

    def bounds(self) -> tuple[float, float]:
        return -math.inf, self.margin


class Within(Rule):
    """The estimate lies within the margin of zero."""

    def bounds(self) -> tuple[float, float]:
        return -self.margin, self.margin


@dataclass(frozen=True)
class DiceAtLeast:
    """A test that the models have learned: each one's mean Dice, in the compared rows or `among` others."""

    least: float
    among: Rows | None = None

    def __call__(self, tables: Tables, sides: Sequence[pd.DataFrame]) -> bool:
        parts = [self.among.of(tables)] if self.among else sides
        return all((rows.groupby("model").dice.mean() >= self.least).all() for rows in parts)


@dataclass(frozen=True)
class Claim:
    """A statement of the paper's, with a test that is fixed before the run.

    Attributes:
        measure: gives the estimate, from the `first` rows and, in a comparison, the `second`.
        figure: the plot that shows the evidence.
        paper: the paper's own figure for the estimate, where it gives one.
        learned: whether the models are good enough for a verdict.
    """

    text: str
    measure: Callable[..., Interval]
    first: Rows
    rule: Rule
    figure: str
    second: Rows | None = None
    paper: float = math.nan
    learned: Callable[[Tables, Sequence[pd.DataFrame]], bool] | None = None

    def stated(self) -> dict[str, Any]:
        rule = type(self.rule).__name__.lower()
        return {"claim": self.text, "rule": rule, "margin": self.rule.margin, "paper": self.paper}

    def judge(self, tables: Tables, data: str, synthetic: Collection[str] = ()) -> dict[str, Any]:
        """A row of `claims.csv`. `data` is the run's data set, and `synthetic` names the phantoms."""
        sides = [rows.of(tables) for rows in (self.first, self.second) if rows]
        if "data" in sides[0] and len(sides[0]):
            data = sides[0].data.iloc[0]
        found = NO_ESTIMATE if any(rows.empty for rows in sides) else self.measure(*sides)
        if found.n == 0:
            verdict = "not testable"
        elif data in synthetic:
            verdict = "illustration"
        elif self.learned and not self.learned(tables, sides):
            verdict = "inconclusive"
        else:
            verdict = verdict_on(found, self.rule)
        return {"claim": self.text, "data": data} | self.stated() | vars(found) | {"verdict": verdict}


def verdict_on(found: Interval, rule: Rule) -> str:
    """A rerun agrees if its whole interval meets the rule, and disagrees if none of it does."""
    floor, ceiling = rule.bounds()
    if floor < found.low and found.high < ceiling:
        return "agrees"
    return "disagrees" if found.high < floor or found.low > ceiling else "inconclusive"
