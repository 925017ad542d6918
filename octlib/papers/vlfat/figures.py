"""The paper's figures and ours, each a function of stored tables."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from octlib.analysis.claims import Rows, all_but
from octlib.analysis.text import counted
from octlib.declaration import Plot
from octlib.papers.vlfat.names import COLOURS, FAT, FE, FSA, PUBLISHED, VLFAT
from octlib.papers.vlfat.scores import against_the_rest, classes_of, confusion
from octlib.papers.vlfat.slices import draw_slices, sampling_weights
from octlib.viz.curves import learning_curves
from octlib.viz.diagrams import architecture
from octlib.viz.estimates import given_intervals
from octlib.viz.palette import BLUE, GREY, colour, palette
from octlib.viz.roc import draw_roc
from octlib.viz.style import legend_above, panel_for_each, panels


def of_table1(*shown: str, **wanted: object) -> dict[str, object]:
    """Conditions for these of the paper's models, and any that a reader has added."""
    hidden = PUBLISHED.index.difference(shown)
    return {"experiment": "main", "model": all_but(*hidden), **wanted}


def sampling() -> Figure:
    """The weights of 128 slices, above the slices that three draws took."""
    import seaborn as sns

    random = np.random.default_rng(0)
    draws = {f"{n} of 128": 1 + draw_slices(128, n, random) for n in (5, 15, 25)}
    figure, ((above,), (below,)) = panels(2, 1, 7.5, 1.4, sharex=True)
    sns.lineplot(x=np.arange(1, 129), y=sampling_weights(128), color=BLUE, ax=above)
    above.set(ylabel="weight", ylim=0)
    ticks = {"marker": "|", "size": 14, "linewidth": 1.5, "edgecolor": BLUE}
    sns.stripplot(draws, orient="y", jitter=False, color=BLUE, **ticks, ax=below)
    below.set(xlabel="slice")
    return figure


def network_diagram(blocks: pd.DataFrame) -> Figure:
    title = "VLFAT as built here, on one volume. The first axis counts its slices."
    return architecture(blocks, title, rows=[0] * len(blocks))


def table1(scores: pd.DataFrame) -> Figure:
    """For each `score`: every model's estimate, the `paper`'s figure, and `chance`."""
    import seaborn as sns

    height = 1.1 + 0.28 * scores.model.nunique()
    figure, parts = panel_for_each(scores, "score", 4.6, height, sharey=True)
    for axes, part in parts:
        look = {"linestyle": "none", "linewidth": 1.4, "legend": False, "ax": axes}
        sns.pointplot(**given_intervals(part, COLOURS), x="value", y="model", **look)
        axes.plot([], [], "o-", color=GREY, label="ours, with its 95% interval")
        theirs = "the paper's, on its own data"
        axes.plot(part.paper, range(len(part)), "x", ms=5, color=GREY, label=theirs)
        axes.axvline(part.chance.iloc[0], color=GREY, lw=0.7, ls=":", label="chance")
        label = f"{axes.get_title()} (n={part['count'].max()})"
        axes.set(xlabel=label, ylabel="", title="")
    legend_above(figure)
    return figure


def class_rocs(cases: pd.DataFrame) -> Figure:
    """A panel for each class against all others, with a curve for each training."""
    ordered = pd.DataFrame({"label": classes_of(cases)}).merge(cases)
    figure, parts = panel_for_each(ordered, "label", 2.3, 2.5, across=5, sharey=True)
    for axes, own in parts:
        name = axes.get_title()
        for model, rows in cases.groupby("model", sort=False):
            paint = colour(model, COLOURS)
            draw_roc(axes, against_the_rest(name, rows), model, color=paint)
        axes.set_title(f"{name} (n={own.case.nunique()})")
    for index, (axes, _) in enumerate(parts):
        axes.set_ylabel("" if index % 5 else "sensitivity")
    legend_above(figure)
    return figure


def confusion_panels(cases: pd.DataFrame) -> Figure:
    """Counts of true against called classes, shaded by their share of the row."""
    import seaborn as sns

    figure, parts = panel_for_each(cases, "model", 3.7, 3.7)
    for axes, rows in parts:
        counts = confusion(rows)
        sns.heatmap(
            counts.div(counts.sum(axis=1).clip(1), axis=0),
            annot=counts.astype(str).replace("0", ""),
            fmt="",
            cmap="Blues",
            vmin=0,
            vmax=1,
            cbar=False,
            xticklabels=True,
            yticklabels=True,
            ax=axes,
        )
        axes.set(title=f"{axes.get_title()} ({counted(rows)})", xlabel="called")
        axes.set_ylabel("true")
        axes.tick_params("x", rotation=90)
        axes.tick_params("y", rotation=0)
    return figure


def robustness(curve: pd.DataFrame) -> Figure:
    """Balanced accuracy against the slices `wanted`, where 0 is all."""
    import seaborn as sns

    counts = sorted(set(curve.wanted) - {0})
    places = {count: place for place, count in enumerate([*counts, 0])}
    curve = curve.assign(x=curve.wanted.map(places))
    trained_on = np.interp(
        curve.trained_on.iloc[0],
        counts or [0],
        range(max(1, len(counts))),
        right=len(counts),
    )
    is_variant = curve.model.str.startswith(f"{VLFAT},")
    shown = {
        "the paper's comparison": curve.model.isin([FAT, VLFAT]),
        "other aggregators": ~is_variant & (curve.model != FAT),
        "variants of VLFAT": is_variant | (curve.model == VLFAT) & is_variant.any(),
    }
    both = pd.concat(curve[rows].assign(panel=name) for name, rows in shown.items())
    figure, parts = panel_for_each(both, "panel", 4.2, 3.8, sharey=True)
    for axes, part in parts:
        look = {"marker": "o", "markersize": 4, "err_kws": {"alpha": 0.13, "lw": 0}}
        sns.lineplot(
            **given_intervals(part, COLOURS), x="x", y="value", **look, ax=axes
        )
        axes.axvline(float(trained_on), color=GREY, lw=0.7, ls=":")
        axes.set_xticks(range(len(places)), [*counts, "all"])
        axes.set(
            title=f"{axes.get_title()} (n={part['count'].max()})",
            xlabel="slices at test time",
            ylabel="balanced accuracy",
        )
        seeds = part.groupby("model").seeds.first()
        keys, models = axes.get_legend_handles_labels()
        labels = [f"{model} (seeds: {seeds[model]})" for model in models]
        axes.legend(keys, labels, loc="lower right")
    return figure


def similarity_maps(similarity: pd.DataFrame) -> Figure:
    """The cosine similarity of the position embeddings `first` and `second`."""
    import seaborn as sns

    figure, parts = panel_for_each(similarity, "model", 3.3, 3.1)
    for axes, rows in parts:
        table = rows.pivot_table("similarity", "first", "second")
        look = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "square": True}
        sns.heatmap(table, **look, cbar=False, ax=axes)
        axes.set(xlabel="position", ylabel="position")
    shades = axes.collections[0]
    figure.colorbar(shades, ax=figure.axes, label="cosine similarity", shrink=0.8)
    return figure


def compute(models: pd.DataFrame) -> Figure:
    """Each model's `gmac` beside its score, in a row for each number of slices."""
    import seaborn as sns

    slices = models.wanted.astype(str).replace("0", "all")
    rows = models.assign(row=models.model + ", slices: " + slices)
    rows = rows.sort_values("gmac", kind="stable")
    figure, ((left, right),) = panels(1, 2, 4.6, 0.9 + 0.26 * len(rows), sharey=True)
    paints = {"hue": "model", "palette": palette(rows.model, COLOURS), "saturation": 1}
    sns.barplot(rows, x="gmac", y="row", **paints, legend=False, ax=left)
    left.set(xlabel="GMACs a case, as built here", ylabel="")
    look = {"linestyle": "none", "linewidth": 1.4, "legend": False}
    sns.pointplot(
        **given_intervals(rows, COLOURS), x="value", y="row", **look, ax=right
    )
    right.set_xlabel(f"balanced accuracy (n={models['count'].max()})")
    return figure


# Results from 0.2.0 have their further seeds in an experiment of that name.
_CURVES = of_table1(
    FSA, "ResNet18/MP", "ViT/MP", FAT, VLFAT, experiment=("main", "seeds")
)

PLOTS = (
    Plot("sample-data", "Figure 2: the classes", also=["classes", "splits"]),
    Plot("sampling", "Figure 1: slice sampling", draw=sampling),
    Plot("sample-augmentation", "The five augmentations"),
    Plot(
        "architecture",
        "Figure 1: the network",
        draw=network_diagram,
        rows=[Rows("architecture")],
    ),
    Plot(
        "learning-curves",
        "Ours: learning curves",
        draw=partial(learning_curves, colours=COLOURS, score="balanced accuracy"),
        rows=[Rows("histories", **_CURVES)],
    ),
    Plot("table1", "Table 1", draw=table1, rows=[Rows("table1")], also=["cases"]),
    Plot(
        "roc",
        "Table 2: each class against the rest",
        draw=class_rocs,
        rows=[Rows("cases", **of_table1(FE, FSA, FAT, VLFAT, draw=0))],
        also=["table2"],
    ),
    Plot(
        "confusion",
        "Ours: confusion matrices",
        draw=confusion_panels,
        rows=[Rows("cases", **of_table1("ViT/MP", FAT, VLFAT, draw=0))],
    ),
    Plot(
        "robustness",
        "Figure 3: robustness to the number of slices",
        draw=robustness,
        rows=[Rows("robustness")],
        also=["length_cases", "equal_lengths", "variants"],
    ),
    Plot(
        "similarity",
        "Ours: similarity of position embeddings",
        draw=similarity_maps,
        rows=[Rows("similarity")],
    ),
    Plot(
        "compute",
        "Ours: accuracy against compute",
        draw=compute,
        rows=[Rows("compute")],
    ),
)
