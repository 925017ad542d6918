"""The paper's declaration."""

import pandas as pd

from octlib.analysis.claims import Rows, Tables
from octlib.analysis.text import wide, with_interval
from octlib.declaration import Paper
from octlib.papers.vlfat.claims import CLAIMS
from octlib.papers.vlfat.datasets import accepts
from octlib.papers.vlfat.figures import PLOTS
from octlib.papers.vlfat.names import COLOURS, FAT, VLFAT
from octlib.papers.vlfat.settings import VlfatSettings


def scores(tables: Tables) -> pd.DataFrame:
    return Rows("table1", score="balanced accuracy").of(tables)


def headlines(tables: Tables) -> list[pd.DataFrame]:
    """Table 1, then FAT and VLFAT at each length."""
    rows = tables["table1"]
    table = wide(rows, "model", "score", with_interval(rows, 2))
    curve = Rows("robustness", model=(FAT, VLFAT)).of(tables)
    by_length = wide(curve, "wanted", "model", with_interval(curve, 2))
    gaps = tables["equal_lengths"].set_index("wanted")
    by_length["VLFAT minus FAT"] = with_interval(gaps, 2)
    is_bags = not tables["cases"].get("ordered", pd.Series(True)).all()
    kind = "bags" if is_bags else "volumes"
    heading = f"slices tested, {curve['count'].max()} long {kind}"
    return [
        table.add_suffix(f", {rows['count'].max()} {kind}"),
        by_length.rename({0: "all"}).rename_axis(heading),
    ]


PAPER = Paper(
    title="VLFAT: volumes with any number of slices",
    citation=(
        "Oghbaie, Araújo, Emre, Schmidt-Erfurth and Bogunović, *Transformer-based "
        "end-to-end classification of variable-length volumetric data*, MICCAI 2023, "
        "arXiv:2307.06666."
    ),
    order=4,
    settings=VlfatSettings,
    accepts=accepts,
    diagnoses=True,
    claims=CLAIMS,
    plots=PLOTS,
    headlines=headlines,
    scores=scores,
    colours=COLOURS,
    networks={
        "late_fusion": "octlib.papers.vlfat.fusion:late_fusion",
        "FactorisedViViT": "octlib.papers.vlfat.vivit:FactorisedViViT",
    },
    preprocessing={
        "SliceStack": "octlib.papers.vlfat.slices:SliceStack",
        "SliceFeatures": "octlib.papers.vlfat.frozen:SliceFeatures",
    },
    predictor="octlib.papers.vlfat.classifier:Classifier",
    diagnosis_task="octlib.papers.vlfat.own:diagnosis_task",
)
