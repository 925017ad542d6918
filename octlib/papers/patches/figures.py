"""The paper's results and ours as figures, each a function of stored tables."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from octlib.analysis.claims import Rows
from octlib.analysis.intervals import interval_table
from octlib.analysis.roc import as_detections
from octlib.analysis.text import with_interval
from octlib.declaration import Plot
from octlib.papers.patches.names import COLOURS, FULL, PATCH
from octlib.viz.agreement import bland_altman_grid
from octlib.viz.boxes import boxes
from octlib.viz.curves import learning_curves
from octlib.viz.diagrams import architecture
from octlib.viz.estimates import forest, trends
from octlib.viz.palette import GREY, colour
from octlib.viz.roc import draw_roc
from octlib.viz.style import panel_for_each


def on_patches(model: str) -> bool:
    """Such a model's line is dashed."""
    return model.endswith(", patch")


def unets_and_added(model: pd.Series) -> pd.Series:
    return ~model.str.startswith(("SegNet,", "DeepLabv3+,"))


def segnet_diagram(blocks: pd.DataFrame) -> Figure:
    levels = range(int(blocks.block.str.startswith("encoder").sum()))
    return architecture(
        blocks,
        "SegNet as built here, on one patch: channels x rows x columns. "
        "Dashed arrows carry only pooling indices.",
        rows=[0, *levels, *reversed(levels), 0],
        skips=[(f"encoder {level + 1}", f"decoder {level + 1}") for level in levels],
    )


def patch_minus_full(differences: pd.DataFrame) -> Figure:
    label = "Dice, patch minus full"
    return forest(differences, COLOURS, row="model", panel="label", label=label)


def amount_agreement(amounts: pd.DataFrame, statistics: pd.DataFrame) -> Figure:
    quantity = f"amount ({amounts.unit.iloc[0]})"
    return bland_altman_grid(amounts, statistics, quantity, COLOURS)


def detection(amounts: pd.DataFrame, aucs: pd.DataFrame) -> Figure:
    """How well a model's amount (`first`) tells if the reference (`second`) has any."""
    cases = as_detections(amounts)
    legends = with_interval(aucs.set_index(["label", "model"]), digits=2)
    figure, parts = panel_for_each(cases, "label", 3.5, 3.1, sharex=True, sharey=True)
    for axes, part in parts:
        label = axes.get_title()
        for model, rows in part.groupby("model", sort=False):
            present = rows.drop_duplicates("case").truth
            axes.set_title(f"{label}: present in {present.sum()} of {len(present)}")
            if (label, model) in legends.index:
                look = {
                    "linestyle": "--" if on_patches(model) else "-",
                    "color": colour(model, COLOURS),
                    "label": f"{model}: {legends[label, model]}",
                }
                draw_roc(axes, rows, **look)
                axes.legend(loc="lower right", fontsize=7)
        if not axes.lines:
            axes.text(0.5, 0.5, "needs cases with and without", ha="center", color=GREY)
    return figure


def overlap(table: pd.DataFrame) -> Figure:
    seconds = table.assign(
        estimate=table.seconds, low=table.seconds, high=table.seconds
    )
    both = pd.concat(
        [table.assign(panel="Dice"), seconds.assign(panel="seconds a case")]
    )
    return trends(both, COLOURS, "setting", "panel", ("overlap", ""), share_y=False)


def fluid_only(cases: pd.DataFrame) -> Figure:
    names = {"fluid": "trained on slices with fluid", "all": "trained on all slices"}
    rows = cases.assign(model=cases.slices.map(names), panel=FULL)
    rows = rows.sort_values("vendor", kind="stable")
    table = interval_table(rows, ["panel", "model", "vendor"])
    paints = {names["fluid"]: COLOURS["U-Net"], names["all"]: GREY}
    return trends(table, paints, "vendor", "panel", ("tested on", "Dice"))


PLOTS = (
    Plot("sample-data", "Figure 1, Table I: vendors", also=["splits"]),
    Plot("sample-denoising", "BM3D"),
    Plot("sample-patches", "Patches"),
    Plot("sample-closing", "Closing"),
    Plot("architecture", "SegNet", draw=segnet_diagram, rows=[Rows("architecture")]),
    Plot(
        "learning-curves",
        "Ours: learning curves",
        draw=partial(learning_curves, colours=COLOURS, early_stopping=False),
        rows=[Rows("histories", experiment="main", model=unets_and_added)],
    ),
    Plot(
        "dice-by-model",
        "Table II",
        draw=partial(boxes, colours=COLOURS, panel="label"),
        rows=[Rows("cases")],
        also=["table2"],
    ),
    Plot(
        "patch-minus-full",
        "Table II, pair by pair",
        draw=patch_minus_full,
        rows=[Rows("differences")],
    ),
    Plot(
        "equal-budget",
        "Ours: the same at equal pixels and updates",
        draw=patch_minus_full,
        rows=[Rows("equal_differences")],
        also=["equal_cases"],
    ),
    Plot(
        "amount-agreement",
        "Ours: agreement in the amount of a lesion",
        draw=amount_agreement,
        rows=[Rows("amounts", model=(FULL, PATCH)), Rows("agreement")],
    ),
    Plot(
        "detection",
        "Ours: detecting whether a case has the lesion",
        draw=detection,
        rows=[Rows("amounts", model=(FULL, PATCH)), Rows("detection")],
    ),
    Plot(
        "why",
        "Ours: why patches would win",
        draw=partial(
            trends,
            colours=COLOURS,
            x="setting",
            panel="panel",
            labels=("", "Dice"),
            dashed=on_patches,
        ),
        rows=[Rows("why")],
        also=["why_cases"],
    ),
    Plot(
        "overlap",
        "Ours: overlap, patch size and fusion",
        draw=overlap,
        rows=[Rows("overlap")],
    ),
    Plot(
        "fluid-only",
        "Training on slices with fluid",
        draw=fluid_only,
        rows=[Rows("slice_cases")],
        also=["fluid_only"],
    ),
    Plot(
        "vendors",
        "Ours: another vendor's scans",
        draw=partial(
            trends,
            colours=COLOURS,
            x="vendor",
            panel="panel",
            labels=("tested on", "Dice"),
        ),
        rows=[Rows("vendors")],
    ),
)
