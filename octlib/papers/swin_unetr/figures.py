"""The paper's figures and ours, each a function of stored tables."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from octlib.analysis.claims import Rows
from octlib.declaration import Plot
from octlib.papers.swin_unetr.names import COLOURS, SWIN24, UNET3
from octlib.papers.swin_unetr.tables import in_class_order, size_quartile
from octlib.viz.agreement import bland_altman_grid
from octlib.viz.boxes import boxes
from octlib.viz.curves import learning_curves
from octlib.viz.diagrams import architecture
from octlib.viz.estimates import forest, given_intervals, trends
from octlib.viz.palette import BLACK, ORANGE, SKY, palette
from octlib.viz.style import legend_above, panel_for_each, panels

_COSTS = {
    "millions": "parameters (millions), {}",
    "gmac": "GMACs, {}",
    "training_gb": "training memory (GB), {}",
    "minutes": "minutes a training",
}


def unet3plus_diagram(blocks: pd.DataFrame) -> Figure:
    sources = ["encoder 1", "encoder 2", "encoder 5", "decoder 4"]
    return architecture(
        blocks,
        "U-Net3+ as built here: channels x rows x columns. "
        "Every decoder level has five inputs; only decoder 2's are drawn.",
        rows=[0, 0, 1, 2, 3, 4, 3, 2, 1, 0, 0],
        skips=[(source, "decoder 2") for source in sources],
    )


def swin_diagram(blocks: pd.DataFrame) -> Figure:
    sources = ["input", "tokens", "Swin stage 1", "Swin stage 2", "Swin stage 3"]
    return architecture(
        blocks,
        "Swin-UNETR-24 as built here: channels x rows x columns. "
        "Dashed skips are concatenated.",
        rows=[0, 1, 2, 3, 4, 5, 4, 3, 2, 1, 0, 0],
        skips=[(name, f"decoder {level}") for level, name in enumerate(sources, 1)],
    )


def shifted_windows(side: int = 14, window: int = 7) -> Figure:
    """The tokens that reach one token after a plain block, and after a shifted one."""
    import seaborn as sns

    rows, columns = np.indices((side, side))
    token = (window - 2, window - 2)
    plain, shifted = (
        (rows + shift) // window * side + (columns + shift) // window
        for shift in (0, window - window // 2)
    )
    titles = "block 1: attention inside windows", f"block 2: shifted by {window // 2}"
    figure, (axes,) = panels(1, 2, 3.3, 3.3)
    for one, windows, title in zip(axes, (plain, shifted), titles, strict=True):
        own = windows == windows[token]
        kinds = np.isin(plain, plain[own]).astype(int) + own
        kinds[token] = 3
        paints = ["white", "#CCE8F8", SKY, ORANGE]
        sns.heatmap(kinds, cmap=paints, vmin=0, cbar=False, linewidths=1, ax=one)
        for edge in [0, *(np.flatnonzero(np.diff(windows[0])) + 1), side]:
            one.axhline(edge, color=BLACK)
            one.axvline(edge, color=BLACK)
        one.set(title=title, xticks=[], yticks=[], aspect=1)
    return figure


def search_panels(search: pd.DataFrame) -> Figure:
    """Each stage's candidates. Stars are the winners; a gap is a diverged training."""
    import seaborn as sns

    height = 1.2 + 0.25 * search.groupby("stage").setting.nunique().max()
    figure, parts = panel_for_each(search, "stage", 3.6, height, sharex=True)
    for axes, part in parts:
        points = partial(
            sns.stripplot,
            x="validation_loss",
            y="setting",
            order=part.setting.unique(),
            hue="model",
            palette=palette(part.model, COLOURS),
            jitter=False,
            ax=axes,
        )
        points(part, size=5)
        points(part[part.chosen], marker="*", size=14, legend=False)
        axes.set(xlabel="lowest validation loss", ylabel="")
    legend_above(figure)
    return figure


def dice_by_class(cases: pd.DataFrame, classes: pd.DataFrame) -> Figure:
    return boxes(in_class_order(cases, classes), COLOURS, panel="label")


def dice_by_size(cases: pd.DataFrame, classes: pd.DataFrame) -> Figure:
    rows = cases.assign(quartile=size_quartile).dropna(subset="dice")
    rows = in_class_order(rows.sort_values("quartile", kind="stable"), classes)
    rows["row"] = rows.quartile.map("q{:.0f}: ".format) + rows.model
    return boxes(rows, COLOURS, row="row", panel="label")


def detection(shares: pd.DataFrame) -> Figure:
    shares = shares.assign(up_to=shares.up_to.map("{:g}".format))
    labels = f"lesion area up to ({shares.unit.iloc[0]}\u00b2)", "share found"
    return trends(shares, COLOURS, x="up_to", panel="label", labels=labels)


def area_agreement(areas: pd.DataFrame, statistics: pd.DataFrame) -> Figure:
    quantity = f"area ({areas.unit.iloc[0]}\u00b2)"
    return bland_altman_grid(areas, statistics, quantity, COLOURS)


def efficiency(models: pd.DataFrame) -> Figure:
    """Each model's Dice and its interval, against each of its costs."""
    import seaborn as sns

    models = models.assign(estimate=models.dice, millions=models.parameters / 1e6)
    size = "as trained" if "full_size_gmac" in models else "full size"  # as in 0.2.0
    figure, (axes,) = panels(1, len(_COSTS), 2.8, 3.1, sharey=True)
    for one, (column, label) in zip(axes, _COSTS.items(), strict=True):
        estimates = given_intervals(models, COLOURS)
        look = {"err_style": "bars", "marker": "o", "linestyle": ""}
        sns.lineplot(**estimates, x=column, y="value", **look, ax=one)
        one.set(xlabel=label.format(size), xlim=(0, 1.1 * models[column].max()))
        one.set_ylabel(f"weighted Dice (n={models['count'].max()})")
    legend_above(figure)
    return figure


def external(scores: pd.DataFrame) -> Figure:
    return forest(scores, COLOURS, row="model", panel="score", label="")


PLOTS = (
    Plot("sample-data", "Table 1: classes", also=["classes", "splits"]),
    Plot("sample-region", "Preprocessing: the region of interest"),
    Plot("sample-levelling", "Preprocessing: contrast and levelling"),
    Plot("sample-augmentation", "Preprocessing: augmentation"),
    Plot("shifted-windows", "Shifted windows", draw=shifted_windows),
    Plot(
        "architecture-swin",
        "Swin-UNETR",
        draw=swin_diagram,
        rows=[Rows("architecture", model=SWIN24)],
    ),
    Plot(
        "architecture-unet3plus",
        "U-Net3+",
        draw=unet3plus_diagram,
        rows=[Rows("architecture", model=UNET3)],
    ),
    Plot(
        "search",
        "Table 2: the search",
        draw=search_panels,
        rows=[Rows("search")],
        also=["schedules"],
    ),
    Plot(
        "learning-curves",
        "Ours: learning curves",
        draw=partial(learning_curves, colours=COLOURS),
        rows=[Rows("histories")],
    ),
    Plot(
        "dice-by-class",
        "Tables 3, 4; Figure 1: Dice by class",
        draw=dice_by_class,
        rows=[Rows("cases"), Rows("classes")],
        also=["summary"],
    ),
    Plot(
        "differences",
        "Ours: paired differences",
        draw=partial(
            forest, colours=COLOURS, row="pair", panel="label", label="Dice difference"
        ),
        rows=[Rows("differences")],
    ),
    Plot(
        "dice-by-size",
        "Figure 2: lesion size",
        draw=dice_by_size,
        rows=[Rows("cases"), Rows("classes")],
    ),
    Plot(
        "detection",
        "Ours: lesions found",
        draw=detection,
        rows=[Rows("detection")],
        also=["lesions", "false_alarms"],
    ),
    Plot(
        "area-agreement",
        "Ours: agreement in area",
        draw=area_agreement,
        rows=[Rows("areas"), Rows("agreement")],
    ),
    Plot(
        "efficiency",
        "Figure 3: efficiency",
        draw=efficiency,
        rows=[Rows("efficiency")],
    ),
    Plot(
        "external",
        "Ours: scans from another study",
        draw=external,
        rows=[Rows("external")],
        also=["external_cases"],
    ),
    Plot("sample-disagreements", "Figure 4: disagreements", also=["cases"]),
)
