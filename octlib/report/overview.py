"""The README's picture: each paper's chief scores, in a panel of its own."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from octlib.declaration import paper
from octlib.report import summaries
from octlib.viz.estimates import given_intervals
from octlib.viz.style import panels, stamp
from octlib.workflow.stored_runs import StoredRun


def overview(runs: list[StoredRun]) -> Figure:
    """Of each paper's first run, which is on real scans if any is."""
    import seaborn as sns

    firsts = list({run.notebook: run for run in reversed(runs)}.values())[::-1]
    scores = {run.place: summaries.scores(run) for run in firsts}
    shown = [run for run in firsts if len(scores[run.place])]
    figure, axes = panels(math.ceil(len(shown) / 2), 2, 4.9, 2.7)
    for one, run in zip(axes.flat, shown, strict=False):
        rows = scores[run.place]
        look = {"linestyle": "none", "linewidth": 1.5, "legend": False}
        sns.pointplot(
            **given_intervals(rows, paper(run.notebook).colours), x="value", y="model", **look, ax=one
        )
        seeds = rows.seeds.max() if "seeds" in rows else 1
        data = f"{run.data}{' (synthetic)' if run.data in run.synthetic() else ''}"
        one.set(xlabel=rows.score.iloc[0], ylabel="")
        one.set_title(f"{run.notebook} on {data}{', one seed' if seeds < 2 else ''}", weight="bold")
        one.xaxis.set_major_locator(MaxNLocator(4))
    stamp(figure, "Bars are 95% intervals. With one seed, they leave out the luck of a training.")
    return figure
