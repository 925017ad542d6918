"""The paper's declaration."""

import pandas as pd

from octlib.analysis.claims import Rows, Tables
from octlib.analysis.intervals import interval_table
from octlib.analysis.text import wide, with_interval
from octlib.data.survey import with_masks
from octlib.declaration import Paper
from octlib.papers.swin_unetr.claims import CLAIMS
from octlib.papers.swin_unetr.figures import PLOTS
from octlib.papers.swin_unetr.names import COLOURS
from octlib.papers.swin_unetr.settings import SwinSettings


def scores(tables: Tables) -> pd.DataFrame:
    means = interval_table(tables["cases"], ["model"])
    return means.assign(score="Dice on lesions, misses counted")


def headlines(tables: Tables) -> list[pd.DataFrame]:
    """Dice by class, by the paper's rule too, and false alarms."""
    rows = tables["summary"]
    rows["column"] = rows.label + " Dice, " + rows["count"].astype(str) + " masks"
    table = wide(rows, "model", "column", with_interval(rows, estimate="dice"))
    total = rows[rows.label == "weighted"].set_index("model")
    theirs = total.apply("{0.papers_rule:.3f} ({0.dropped:.0f})".format, axis=1)
    table["weighted, by the paper's rule (misses dropped)"] = theirs
    dry = Rows("false_alarms", label="any lesion").of(tables).set_index("model")
    if len(dry):
        heading = f"false alarms, {dry['count'].max()} dry scans"
        table[heading] = dry.estimate.map("{:.0%}".format)
    return [table]


PAPER = Paper(
    title="Swin-UNETR: lesions in B-scans",
    citation=(
        "Philippi, Rothaus and Castelli, *A vision transformer architecture for the "
        "automated segmentation of retinal lesions in spectral domain optical "
        "coherence tomography images*, Scientific Reports (2023), "
        "doi:10.1038/s41598-023-27616-1."
    ),
    order=2,
    settings=SwinSettings,
    accepts=with_masks,
    claims=CLAIMS,
    plots=PLOTS,
    headlines=headlines,
    scores=scores,
    colours=COLOURS,
    networks={
        "UNet3Plus": "octlib.papers.swin_unetr.fast_unet3plus:unet3plus",
        "swin_unetr": "octlib.papers.swin_unetr.swin:swin_unetr",
    },
    preprocessing={"Flatten": "octlib.papers.swin_unetr.flatten:Flatten"},
    predictor="octlib.papers.swin_unetr.windowed:WindowedSegmenter",
)
