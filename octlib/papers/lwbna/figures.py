"""The paper's figures, each a function of stored tables."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from octlib.analysis.claims import Rows, all_but
from octlib.analysis.text import with_interval
from octlib.declaration import Plot
from octlib.papers.lwbna.names import COLOURS, LONG, LWBNA, MINOR
from octlib.viz.agreement import agreement_panels
from octlib.viz.boxes import boxes
from octlib.viz.curves import learning_curves
from octlib.viz.diagrams import architecture
from octlib.viz.palette import BLUE, ORANGE, colour, palette
from octlib.viz.roc import draw_roc
from octlib.viz.style import legend_above, panel_for_each, panels

_COSTS = {
    "millions": "parameters (millions), full size",
    "gmac": "GMACs at 320 x 320, full size",
    "full_size": "images a second, full size",
    "as_trained": "images a second, as trained here",
}


def network_diagram(blocks: pd.DataFrame) -> Figure:
    return architecture(
        blocks,
        "LWBNA-UNet as built here: channels x rows x columns. Dashed skips are added.",
        rows=[0, 0, 1, 2, 3, 4, 4, 3, 2, 1, 0, 0],
        skips=[(f"encoder {level}", f"decoder {level}") for level in range(1, 5)],
    )


def area_agreement(areas: pd.DataFrame, statistics: pd.DataFrame) -> Figure:
    return agreement_panels(areas, statistics, f"area ({areas.unit.iloc[0]}\u00b2)")


def training_size(cases: pd.DataFrame) -> Figure:
    """Mean Dice against the number of images, with bars of one SD between cases."""
    import seaborn as sns

    clear = cases[cases.clear].assign(images="clear")
    both = pd.concat([cases.assign(images="all"), clear], ignore_index=True)
    both["setting"] = both.setting.astype(int)
    figure, parts = panel_for_each(both, "images", 4, 3, sharey=True)
    for axes, part in parts:
        sns.pointplot(
            part,
            x="setting",
            y="dice",
            hue="model",
            palette=palette(part.model, COLOURS),
            errorbar="sd",
            native_scale=True,
            dodge=0.05,
            linewidth=1.3,
            ax=axes,
        )
        axes.set(
            title=f"{axes.get_title()} images (n={part.case.nunique()})",
            xlabel="training and validation images",
            ylabel="Dice, mean and SD",
        )
    legend_above(figure)
    return figure


def repeats(cases: pd.DataFrame) -> Figure:
    named = cases.assign(run=cases.model + ", seed " + cases.seed.astype(str))
    return boxes(named, COLOURS, row="run", panel="stopping")


def ablation(cases: pd.DataFrame) -> Figure:
    depths = {"0": "no mid-block", "1": "no narrowing"}
    depths |= {str(steps): f"down to 1/{2 ** (steps - 1)}" for steps in range(2, 9)}
    named = cases.assign(depth=cases.setting.map(depths))
    return boxes(named, COLOURS, row="depth", panel="stopping")


def roc_panels(scores: pd.DataFrame, aucs: pd.DataFrame) -> Figure:
    """For each measure, every model's curve, over the groups' histograms for LWBNA."""
    import seaborn as sns

    measures = scores.groupby("measure", sort=False)
    figure, axes = panels(2, measures.ngroups, 3.9, 3.3)
    legends = with_interval(aucs.set_index(["measure", "model"]), digits=2)
    if "dice" in aucs:  # 0.2.0 stored none
        masks = aucs.set_index(["measure", "model"])
        legends += masks.apply(
            "; Dice {0.dice:.2f}, {0.empty_share:.0%} empty".format, axis=1
        )
    unit = scores.unit.iloc[0]
    units = {"area": f" ({unit}\u00b2)", "perimeter": f" ({unit})", "circularity": ""}
    for (above, below), (measure, part) in zip(axes.T, measures, strict=True):
        for model, rows in part.groupby("model", sort=False):
            label = f"{model}: {legends[measure, model]}"
            paint = colour(model, COLOURS)
            draw_roc(above, rows, label, color=paint)
        above.set_title(measure)
        under = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.2)}
        above.legend(**under, fontsize=7, handlelength=1)

        rows = part[part.model == LWBNA].drop_duplicates("case").dropna(subset="value")
        edges = np.histogram_bin_edges(rows.value, 14)
        for ill, group in rows.groupby("truth"):
            sns.histplot(
                x=group.value,
                bins=edges,
                element="step",
                color=ORANGE if ill else BLUE,
                alpha=0.45,
                label=f"{'/'.join(group.diagnosis.unique())} (n={len(group)})",
                ax=below,
            )
        below.set(xlabel=f"{measure}{units[measure]}, by {LWBNA}", ylabel="scans")
        below.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes[1, 0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure


def speed(models: pd.DataFrame) -> Figure:
    """A panel of bars for each cost that was measured."""
    import seaborn as sns

    costs = models.assign(millions=models.stored / 1e6).melt("model", list(_COSTS))
    height = 0.8 + 0.28 * len(models)
    figure, parts = panel_for_each(costs.dropna(), "variable", 2.9, height, sharey=True)
    for axes, part in parts:
        sns.barplot(
            part,
            x="value",
            y="model",
            order=models.model,
            hue="model",
            palette=palette(part.model, COLOURS),
            saturation=1,
            errorbar=None,
            legend=False,
            ax=axes,
        )
        for bars in axes.containers:
            assert isinstance(bars, BarContainer)
            axes.bar_label(bars, fmt=_rounded, padding=2, fontsize=8)
        axes.set(xlabel=_COSTS[axes.get_title()], title="", ylabel="")
        axes.set_xlim(0, 1.2 * part.value.max())
    return figure


def _rounded(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


PLOTS = (
    Plot("sample-data", "The data", also=["splits"]),
    Plot(
        "architecture",
        "Figure 1: the network",
        draw=network_diagram,
        rows=[Rows("architecture")],
    ),
    Plot("sample-measuring", "Figure 2: from a mask to measurements"),
    Plot(
        "dice-by-model",
        "Table 2, Figure 3: Dice by model",
        draw=partial(boxes, colours=COLOURS),
        rows=[Rows("cases")],
        also=["table2"],
    ),
    Plot("sample-hardest", "Figure 3: hard cases", also=["cases"]),
    Plot(
        "agreement",
        "Figures 4, 5: agreement",
        draw=area_agreement,
        rows=[Rows("areas"), Rows("agreement")],
    ),
    Plot(
        "training-size",
        "Figure 6: training-set size",
        draw=training_size,
        rows=[Rows("side_cases", experiment="size")],
        also=["size_splits"],
    ),
    Plot(
        "repeats",
        "Figure 7: repeated training",
        draw=repeats,
        rows=[Rows("side_cases", experiment="repeats")],
    ),
    Plot(
        "learning-curves",
        "Figure 8: learning curves",
        draw=partial(learning_curves, colours=COLOURS),
        rows=[Rows("histories", experiment=("repeats", "pre-training"))],
        also=["table2"],
    ),
    Plot(
        "ablation",
        "Figure 9: the mid-block",
        draw=ablation,
        rows=[Rows("side_cases", experiment="ablation")],
    ),
    Plot("sample-rnfl", "Figure 10: the RNFL", also=["other_cases"]),
    Plot("sample-vessels", "Figure 10: vessels", also=["other_cases"]),
    Plot(
        "other-images",
        "Figure 10: RNFL and vessels",
        draw=partial(boxes, colours=COLOURS, panel="data", share_x=False),
        rows=[Rows("other_cases")],
    ),
    Plot(
        "roc",
        "Figure 11, Table 1: ROC",
        draw=roc_panels,
        rows=[Rows("roc_scores", model=all_but(*MINOR, LONG)), Rows("auc")],
    ),
    Plot("speed", "Table 2: size and speed", draw=speed, rows=[Rows("speed")]),
)
