"""A paper's claims as data: which rows, which measure, which rule, which figure."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from octlib.analysis.columns import require
from octlib.analysis.jackknife import NO_ESTIMATE, Interval
from octlib.analysis.measures import Measure

LEAST_SEEDS = 3
LEAST_GROUPS = 10
MOST_LATE_GAIN = 0.02
DIGITS = 4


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


RULES = {"above": Above, "below": Below, "within": Within}
Gate = Callable[[Tables, Sequence[pd.DataFrame]], str]
"""From a run's tables and a claim's sides, why the models are unfit for a verdict; empty if they are fit."""


@dataclass(frozen=True)
class DiceAtLeast:
    """A `Gate` on each model's mean Dice, in the compared rows or `among` others."""

    least: float
    among: Rows | None = None

    def __call__(self, tables: Tables, sides: Sequence[pd.DataFrame]) -> str:
        parts = [self.among.of(tables)] if self.among else sides
        means = pd.concat(rows.groupby("model").dice.mean() for rows in parts)
        poor = ", ".join(means.index[means < self.least].unique())
        return poor and f"Not learned (Dice under {self.least:g}): {poor}."


def converged(tables: Tables, sides: Sequence[pd.DataFrame]) -> str:
    """A `Gate`: from the third quarter of its epochs to the last, no model gains over `MOST_LATE_GAIN`."""
    compared = pd.concat(sides).filter(["experiment", "model", "setting"]).drop_duplicates()
    compared["experiment"] = compared.get("experiment", "main")
    trainings = ["experiment", "model", "setting", "seed", "fold"]
    epochs = tables["histories"].merge(compared).reset_index(drop=True)
    quarter = np.ceil(4 * epochs.epoch / epochs.groupby(trainings, dropna=False).epoch.transform("max"))
    third, last = (epochs[quarter == n].groupby("model").validation_score.mean() for n in (3, 4))
    gains = (last - third).dropna()
    rising = ", ".join(gains.index[gains > MOST_LATE_GAIN])
    return rising and f"Still improving when training ended: {rising}."


@dataclass(frozen=True)
class Claim:
    """A statement of the paper's, with a test that is fixed before the run.

    Attributes:
        measure: gives the estimate, from the `first` rows and, in a comparison, the `second`.
        figure: the plot that shows the evidence.
        paper: the paper's own figure for the estimate, where it gives one.
        paper_on: the same, for data sets on which the paper gives another.
        needs: what a run lacks if it has none of those rows.
    """

    text: str
    measure: Measure
    first: Rows
    rule: Rule
    figure: str
    second: Rows | None = None
    paper: float = math.nan
    paper_on: Mapping[str, float] = field(default_factory=dict)
    needs: str = "an experiment that this run leaves out"
    gates: Sequence[Gate] = ()

    def stated(self, data: str) -> dict[str, Any]:
        rule = type(self.rule).__name__.lower()
        paper = self.paper_on.get(data, self.paper)
        return {"claim": self.text, "rule": rule, "margin": self.rule.margin, "paper": paper}

    def judge(self, tables: Tables, data: str, synthetic: Collection[str] = ()) -> dict[str, Any]:
        """A row of `claims.csv`. `data` is the run's data set, and `synthetic` names the phantoms."""
        sides = [rows.of(tables) for rows in (self.first, self.second) if rows]
        if "data" in sides[0] and len(sides[0]):
            data = sides[0].data.iloc[0]
        found = (
            NO_ESTIMATE if any(rows.empty for rows in sides) else _as_printed(self.measure.compute(*sides))
        )
        noise = self._noise(sides) if found.n else math.nan
        verdict, reason = self._verdict(found, tables, sides, is_synthetic=data in synthetic)
        judged = {"noise": noise, "verdict": verdict, "reason": reason}
        return {"claim": self.text, "data": data} | self.stated(data) | vars(found) | judged

    def _verdict(
        self, found: Interval, tables: Tables, sides: Sequence[pd.DataFrame], is_synthetic: bool
    ) -> tuple[str, str]:
        if found.n == 0:
            return "not testable", f"It needs {self.needs}."
        if is_synthetic:
            return "illustration", "The scans are synthetic."
        doubts = [*_too_few(found), *filter(None, (gate(tables, sides) for gate in self.gates))]
        return ("inconclusive", " ".join(doubts)) if doubts else verdict_on(found, self.rule)

    def _noise(self, sides: Sequence[pd.DataFrame]) -> float:
        """The largest difference that the measure finds between two seeds of one side."""
        ranges = []
        for rows in sides:
            seeds = [own for _, own in rows.groupby("seed")] if "seed" in rows else []
            if len(seeds) > 1:
                against = seeds[:1] if self.second else []
                ranges.append(np.ptp([self.measure.compute(own, *against).estimate for own in seeds]))
        return float(max(ranges, default=math.nan))


def _as_printed(found: Interval) -> Interval:
    """Widened to `DIGITS` decimals, so that the verdict follows from the ends that a reader sees."""
    low, high = np.round(np.array([found.low, found.high]) * 10**DIGITS, 6)
    return replace(found, low=np.floor(low) / 10**DIGITS, high=np.ceil(high) / 10**DIGITS)


def _too_few(found: Interval) -> Iterator[str]:
    if found.seeds < LEAST_SEEDS:
        yield f"A verdict needs {LEAST_SEEDS} seeds a model, not {found.seeds}."
    if found.n < LEAST_GROUPS:
        yield f"A verdict needs {LEAST_GROUPS} groups, not {found.n}."


def verdict_on(found: Interval, rule: Rule) -> tuple[str, str]:
    """A rerun agrees if its whole interval meets the rule, and disagrees if none of it does; and why."""
    floor, ceiling = rule.bounds()
    if floor < found.low and found.high < ceiling:
        return "agrees", ""
    if found.high < floor or found.low > ceiling:
        return "disagrees", "None of the interval meets the rule."
    reach = (found.high - found.low) / 2
    if math.isnan(reach):
        return "inconclusive", "These rows give no interval."
    return "inconclusive", f"An estimate would have to lie about {reach:.2g} from the margin to decide it."
