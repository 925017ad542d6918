"""Figures of volume classifiers."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from octlib.analysis.diagnosis import classes_of, confusion
from octlib.viz.palette import BLACK, BLUE, GREY, colour, line
from octlib.viz.style import panels


def score_bars(scores: pd.DataFrame) -> Figure:
    """For each `score`, every model's estimate and interval, the `paper`'s figure, and `chance`."""
    parts = scores.groupby("score", sort=False)
    figure, axes = panels(1, parts.ngroups, 4.6, 1.1 + 0.28 * scores.model.nunique(), sharey=True)
    for one, (name, part) in zip(axes.flat, parts, strict=True):
        paints = [colour(model) for model in part.model]
        one.hlines(part.model, part.low, part.high, colors=paints)
        one.scatter(part.estimate, part.model, c=paints, s=24, label="ours, with its 95% interval")
        one.plot(part.paper, part.model, "x", ms=5, color=GREY, label="the paper's, on its own data")
        one.axvline(part.chance.iloc[0], color=GREY, lw=0.7, ls=":", label="chance")
        one.set(xlabel=f"{name} (n={part['count'].max()})")
    axes[0, 0].invert_yaxis()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def class_rocs(cases: pd.DataFrame) -> Figure:
    """A panel for each class against all others, with a curve for each model."""
    from sklearn.metrics import roc_curve

    names = [name for name in classes_of(cases) if (cases.label == name).any()]
    columns = min(5, len(names))
    figure, axes = panels(-(-len(names) // columns), columns, 2.3, 2.5, sharey=True)
    for one, name in zip(axes.flat, names, strict=False):
        for model, rows in cases.groupby("model", sort=False):
            curve = roc_curve(rows.label == name, rows[f"p_{name}"])[:2]
            one.plot(*curve, line(model), color=colour(model), lw=1.2, label=model)
        one.plot([0, 1], [0, 1], color=GREY, lw=0.5, ls=":")
        one.set(title=f"{name} (n={cases.case[cases.label == name].nunique()})", xlabel="1 - specificity")
    for spare in axes.flat[len(names) :]:
        spare.remove()
    for one in axes[:, 0]:
        one.set_ylabel("sensitivity")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def confusion_panels(cases: pd.DataFrame) -> Figure:
    """For each model, the counts of true against called classes, shaded by the row's share."""
    models = cases.groupby("model", sort=False)
    names = classes_of(cases)
    figure, axes = panels(1, models.ngroups, 3.5, 3.7, sharey=True)
    figure.set_layout_engine("compressed")
    for one, (model, rows) in zip(axes.flat, models, strict=True):
        counts = confusion(rows).to_numpy()
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        one.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            paint = "white" if shares[row, column] > 0.55 else BLACK
            one.text(column, row, counts[row, column], ha="center", va="center", fontsize=8, color=paint)
        one.set_xticks(range(len(names)), names, rotation=90)
        one.set(
            title=f"{model} (n={len(rows)})", xlabel="called", yticks=range(len(names)), yticklabels=names
        )
    axes[0, 0].set_ylabel("true")
    return figure


def robustness_curves(curve: pd.DataFrame, trained_on: int) -> Figure:
    """Balanced accuracy against the slices `wanted`, with 0 for all, in a panel for each `panel`."""
    parts = curve.groupby("panel", sort=False)
    counts = sorted(set(curve.wanted) - {0})
    end = 1.15 * max(counts, default=1)
    figure, axes = panels(1, parts.ngroups, 4.2, 3.8, sharey=True)
    for one, (title, part) in zip(axes.flat, parts, strict=True):
        for model, rows in part.groupby("model", sort=False):
            x = rows.wanted.astype(float).replace(0, end)
            label = f"{model}, {rows.seeds.iloc[0]} seeds" if rows.seeds.iloc[0] > 1 else model
            one.plot(x, rows.estimate, "o" + line(model), ms=3, color=colour(model), label=label)
            one.fill_between(x, rows.low, rows.high, color=colour(model), alpha=0.13, lw=0)
        one.axvline(min(trained_on, end), color=GREY, lw=0.7, ls=":")
        one.set_xticks([*counts, end], [*counts, "all"])
        one.set(title=f"{title} (n={part['count'].max()})", xlabel="slices at test time")
        one.legend(loc="lower right")
    axes[0, 0].set_ylabel("balanced accuracy")
    return figure


def similarity_maps(similarity: pd.DataFrame) -> Figure:
    """For each model, the cosine similarity of the position embeddings `first` and `second`."""
    models = similarity.groupby("model", sort=False)
    figure, axes = panels(1, models.ngroups, 3.1, 3.3, sharey=True)
    for one, (model, rows) in zip(axes.flat, models, strict=True):
        table = rows.pivot_table("similarity", "first", "second")
        edges = 0.5, len(table) + 0.5
        shown = one.imshow(table, cmap="RdBu_r", vmin=-1, vmax=1, extent=(*edges, *edges[::-1]))
        one.set(title=model, xlabel="position")
    axes[0, 0].set_ylabel("position")
    figure.colorbar(shown, ax=axes, label="cosine similarity", shrink=0.8)
    return figure


def accuracy_against_compute(models: pd.DataFrame) -> Figure:
    """Each model's score against `gmac`. A model with several rows, at several lengths, is a line."""
    figure, axes = panels(1, 1, 7.5, 3.8)
    for (model, rows), marker in zip(
        models.groupby("model", sort=False), "osD^v" * len(models), strict=False
    ):
        axes[0, 0].plot(
            rows.gmac, rows.estimate, marker + line(model), ms=5, lw=1, color=colour(model), label=model
        )
        axes[0, 0].vlines(rows.gmac, rows.low, rows.high, color=colour(model), lw=0.7, alpha=0.6)
    axes[0, 0].set(xscale="log", xlabel="GMACs a volume, as built here")
    axes[0, 0].set_ylabel(f"balanced accuracy (n={models['count'].max()})")
    axes[0, 0].xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes[0, 0].xaxis.set_major_formatter("{x:g}")
    axes[0, 0].xaxis.set_minor_formatter("")
    figure.legend(loc="outside right center")
    return figure


def sampling_plot(weights: np.ndarray, draws: dict[str, np.ndarray]) -> Figure:
    """The sampling weights of a volume's slices, above the slices that some draws took."""
    figure, ((above,), (below,)) = panels(2, 1, 7.5, 1.4, sharex=True)
    above.fill_between(np.arange(len(weights)) + 1, weights, color=BLUE, alpha=0.5, lw=0)
    above.set(ylabel="weight", ylim=0)
    below.eventplot([drawn + 1 for drawn in draws.values()], linelengths=0.7, colors=BLUE)
    below.set(xlabel="slice", yticks=range(len(draws)), yticklabels=list(draws))
    return figure
