"""Comparing diagnoses. A patient's eyes and visits are alike, so whole patients are the unit of chance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from octlib.analysis.intervals import COLUMNS, score_interval, weighted_mean
from octlib.analysis.jackknife import Jackknife
from octlib.analysis.roc import auc
from octlib.data.spelling import CONTROLS
from octlib.errors import unknown

_BY = ["rater", "label", "measure", "diagnosis"]
_DIFFERENCE = ["estimate", "low", "high", "p", "n"]


def reference_of(values: pd.DataFrame, chosen: str = "") -> str:
    """The chosen diagnosis, else the one with a control's name, else the commonest. Empty without two."""
    names = values.diagnosis[values.diagnosis != ""].value_counts().index
    by_spelling = {name.lower(): name for name in names}
    if chosen and chosen.lower() not in by_spelling:
        raise unknown("diagnosis", chosen, names)
    if len(names) < 2:
        return ""
    return next((by_spelling[name] for name in (chosen.lower(), *CONTROLS) if name in by_spelling), names[0])


def against_reference(values: pd.DataFrame, reference: str) -> pd.DataFrame:
    """For each other `diagnosis`, its rows and the reference's, told apart by `truth`.

    `score` is higher the iller a scan looks, as fixed beforehand: larger, thicker, or less circular.
    """
    lower_is_ill = values.measure.isin(["circularity", f"p_{reference}"])
    scored = values.assign(score=values.value.where(~lower_is_ill, -values.value))
    others = sorted(set(values.diagnosis) - {"", reference}) if reference else []
    parts = [
        scored[scored.diagnosis.isin([name, reference])].assign(
            truth=lambda rows, name=name: rows.diagnosis == name, diagnosis=name, reference=reference
        )
        for name in others
    ]
    return pd.concat(parts) if parts else scored[:0].assign(truth=False, reference="")


def _each(compared: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    for key, rows in compared.groupby([*_BY, "reference"], sort=False):
        if rows.truth.nunique() == 2:
            yield dict(zip([*_BY, "reference"], key, strict=True)), rows


def mean_difference(rows: pd.DataFrame) -> dict[str, float]:
    """The mean `value` where `truth` holds minus where it does not, with a t test on the jackknife's error.

    The degrees of freedom are those of the side with fewer patients, which errs on the safe side.
    """
    samples = Jackknife(rows)
    ill = weighted_mean(samples.weights, rows.value.where(rows.truth))
    well = weighted_mean(samples.weights, rows.value.where(~rows.truth))
    estimate, *left_out = ill - well
    error = np.sqrt(np.var(left_out) * (len(left_out) - 1)) or np.nan
    t = stats.t(rows.groupby("truth").group.nunique().min() - 1)
    reach = t.ppf(0.975) * error
    p = 2 * t.sf(abs(estimate / error))
    return dict(
        zip(_DIFFERENCE, (estimate, estimate - reach, estimate + reach, p, samples.groups), strict=True)
    )


def differences(compared: pd.DataFrame) -> pd.DataFrame:
    """`p_holm` allows for all the tests of one rater."""
    rows = [key | mean_difference(part) for key, part in _each(compared)]
    table = pd.DataFrame(rows, columns=[*_BY, "reference", *_DIFFERENCE]).assign(p_holm=np.nan)
    for _, tests in table.dropna(subset="p").groupby("rater"):
        table.loc[tests.index, "p_holm"] = multipletests(tests.p, method="holm")[1]
    return table


def aucs(compared: pd.DataFrame) -> pd.DataFrame:
    rows = [key | vars(score_interval(part, auc).bounded()) for key, part in _each(compared)]
    return pd.DataFrame(rows, columns=[*_BY, "reference", *COLUMNS[:-1]])
