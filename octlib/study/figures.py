"""The study's plots, from its stored tables."""

import pandas as pd
from matplotlib.figure import Figure

from octlib.analysis.claims import Rows
from octlib.analysis.text import with_interval
from octlib.declaration import Plot
from octlib.viz.agreement import draw_bland_altman
from octlib.viz.boxes import boxes, draw_boxes
from octlib.viz.palette import BLACK, BLUE, GREEN, OLIVE, ORANGE, PINK, SKY
from octlib.viz.roc import draw_roc
from octlib.viz.style import legend_above, panel_for_each, panels

_UNITS = {"mm": "mm", "mm2": "mm²", "mm3": "mm³", "um": "µm", "px": "pixels"}
_PAINTS = (BLUE, ORANGE, GREEN, PINK, SKY, OLIVE)


def quantity(label: str, measure: str) -> str:
    """As in "FAZ area, mm²"."""
    if measure.startswith("p_"):
        return f"probability of {measure.removeprefix('p_')}"
    name, _, unit = measure.partition("_")
    return f"{label} {name}" + (f", {_UNITS[unit]}" if unit else "")


def _with_quantity(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(quantity=list(map(quantity, rows.label.fillna(""), rows.measure)))


def _paints(names: pd.Series) -> dict[str, str]:
    return {name: _PAINTS[number % len(_PAINTS)] for number, name in enumerate(names.unique())}


def groups(values: pd.DataFrame, differences: pd.DataFrame) -> Figure:
    values = _with_quantity(values)
    paints = _paints(values.rater)
    scans = values.groupby("diagnosis").case.nunique()
    order = sorted(scans.index, key=lambda name: name not in set(differences.reference))
    width = 1.2 + len(order) * max(0.85, 0.4 * len(paints))
    figure, parts = panel_for_each(values, "quantity", width, 3.3, across=max(1, int(12 / width)))
    for axes, part in parts:
        draw_boxes(axes, part, paints, x="diagnosis", y="value", hue="rater", order=order, dodge=True)
        shown = part.groupby("diagnosis").case.nunique()
        axes.set_xticks(range(len(order)), [f"{name}\nn={shown.get(name, 0)}" for name in order])
        axes.set(xlabel="", ylabel=axes.get_title(), title="")
    legend_above(figure)
    return figure


def agreement(pairs: pd.DataFrame, statistics: pd.DataFrame) -> Figure:
    pairs = _with_quantity(pairs)
    statistics = _with_quantity(statistics)
    paints = _paints(pairs.comparison)
    figure, axes = panels(pairs.quantity.nunique(), len(paints), 3.7, 3.2, sharex="row", sharey="row")
    for row, (name, alike) in zip(axes, pairs.groupby("quantity", sort=False), strict=True):
        for one, (comparison, paint) in zip(row, paints.items(), strict=True):
            part = alike[alike.comparison == comparison]
            found = statistics[(statistics.quantity == name) & (statistics.comparison == comparison)]
            if part.empty:
                one.set_axis_off()
                continue
            draw_bland_altman(one, part, found, paint, "")
            one.axhline(0, color=BLACK, lw=0.5, zorder=0)
            icc = with_interval(found[found.statistic == "icc"], 2).iloc[0] or "needs 3 scans"
            first, second = comparison.split(" vs ")
            one.set(
                title=f"{comparison}, n={len(part)}\nICC {icc}",
                xlabel=f"mean {name}",
                ylabel=f"{first} minus {second}",
            )
            if found.estimate.notna().any():
                one.legend(loc="best")
    return figure


def dice(overlaps: pd.DataFrame) -> Figure:
    return boxes(overlaps.assign(model=overlaps.comparison), _paints(overlaps.comparison), panel="label")


def roc(compared: pd.DataFrame, aucs: pd.DataFrame) -> Figure:
    keys = ["rater", "label", "measure", "diagnosis"]
    compared = _with_quantity(compared.merge(aucs[keys].assign(auc=with_interval(aucs, 2))))
    compared["title"] = compared.diagnosis + " vs " + compared.reference + "\n" + compared.quantity
    paints = _paints(compared.rater)
    figure, parts = panel_for_each(compared, "title", 3.3, 3.3, across=min(4, compared.quantity.nunique()))
    for axes, part in parts:
        for rater, rows in part.groupby("rater", sort=False):
            draw_roc(axes, rows, f"{rater}: {rows.auc.iloc[0]}", color=paints[str(rater)])
        axes.legend(loc="lower right", title="AUC", handlelength=1)
    return figure


PLOTS = (
    Plot("sample-review"),
    Plot("dice", draw=dice, rows=[Rows("overlaps")]),
    Plot("agreement", draw=agreement, rows=[Rows("pairs"), Rows("agreement")]),
    Plot(
        "groups",
        draw=groups,
        rows=[Rows("values", diagnosis=lambda names: names.fillna("") != ""), Rows("differences")],
    ),
    Plot("roc", draw=roc, rows=[Rows("compared"), Rows("auc")]),
)
