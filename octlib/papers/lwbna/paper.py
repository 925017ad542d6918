"""The paper's declaration."""

import pandas as pd

from octlib.analysis.claims import Rows, Tables
from octlib.analysis.intervals import interval_table
from octlib.analysis.text import wide, with_interval
from octlib.declaration import Paper
from octlib.papers.lwbna.claims import CLAIMS
from octlib.papers.lwbna.datasets import accepts
from octlib.papers.lwbna.figures import PLOTS
from octlib.papers.lwbna.names import COLOURS, LWBNA
from octlib.papers.lwbna.settings import LwbnaSettings


def scores(tables: Tables) -> pd.DataFrame:
    return interval_table(tables["cases"], ["model"]).assign(score="Dice on the FAZ")


def headlines(tables: Tables) -> list[pd.DataFrame]:
    """Overlap and agreement in area, then the AUCs."""
    overlap = scores(tables).set_index("model")
    agreed = Rows("agreement", images="all").of(tables)
    agreed = agreed[agreed.comparison.str.endswith(" vs manual")]
    agreed = agreed.assign(model=agreed.comparison.str.removesuffix(" vs manual"))
    by_model = wide(agreed, "model", "statistic", with_interval(agreed, 4))
    by_model = by_model[["bias", "r"]].rename(columns={"bias": "area bias"})
    by_model.insert(0, f"Dice, {overlap['count'].max()} images", with_interval(overlap))

    aucs = Rows("auc", model=("manual", "threshold", LWBNA)).of(tables)
    by_measure = wide(aucs, "model", "measure", with_interval(aucs, 2))
    return [by_model, by_measure.add_prefix(f"AUC on {aucs.data.iloc[0]}, ")]


PAPER = Paper(
    title="LWBNA-UNet: the foveal avascular zone in OCTA",
    citation=(
        "Sharma et al., *A lightweight deep learning model for automatic segmentation "
        "and analysis of ophthalmic images*, Scientific Reports 12:8508 (2022), "
        "doi:10.1038/s41598-022-12486-w."
    ),
    order=1,
    settings=LwbnaSettings,
    accepts=accepts,
    claims=CLAIMS,
    plots=PLOTS,
    headlines=headlines,
    scores=scores,
    colours=COLOURS,
    networks={"LWBNAUNet": "octlib.papers.lwbna.network:LWBNAUNet"},
)
