"""What the paper claims, and how each claim is tested."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from octlib.analysis.claims import Above, Claim, Rows, Tables, converged
from octlib.analysis.intervals import score_difference
from octlib.analysis.measures import Measure
from octlib.papers.vlfat.names import FAT, FE, FSA, NO_PE, SIN_PE, VLFAT, published
from octlib.papers.vlfat.scores import balanced_accuracy

ACCURACY_DIFFERENCE = Measure(
    "The balanced accuracy of the first rows minus that of the second: the mean over "
    "each `label` of the share of its rows that are called right. That is the column "
    "`right` if there is one, and otherwise whether the label's `p_` is the highest.",
    partial(score_difference, score=balanced_accuracy),
)


def above_chance(tables: Tables, sides: Sequence[pd.DataFrame]) -> str:
    """A `Gate`: each model's interval in Table 1 is clear of chance."""
    models = tuple(pd.concat(sides).model.unique())
    rows = Rows("table1", score="balanced accuracy", model=models).of(tables)
    poor = ", ".join(rows.model[~(rows.low > rows.chance)])
    return poor and f"Not clear of chance: {poor}."


GATES = above_chance, converged
ORDER = "volumes whose slices are in spatial order"


def contest(
    text: str, winners: tuple[str, ...], losers: tuple[str, ...], **wanted: object
) -> Claim:
    """A claim that some rows of Table 1 beat others."""
    wanted = {"experiment": "main", **wanted}

    def gap(data: str) -> float:
        theirs = published("bacc", data)
        return float(theirs[list(winners)].mean() - theirs[list(losers)].mean())

    return Claim(
        f"{text} (balanced accuracy difference)",
        measure=ACCURACY_DIFFERENCE,
        first=Rows(model=winners, **wanted),
        second=Rows(model=losers, **wanted),
        rule=Above(0),
        paper=gap("nine classes"),
        paper_on={"olives": gap("olives")},
        figure="table1",
        needs=ORDER if "ordered" in wanted else "a model that this run leaves out",
        gates=GATES,
    )


CLAIMS = (
    contest("VLFAT beats FE ViViT", winners=(VLFAT,), losers=(FE,)),
    contest("VLFAT beats FSA ViViT", winners=(VLFAT,), losers=(FSA,)),
    contest(
        "Under pooling, ViT beats ResNet-18",
        winners=("ViT/AP", "ViT/MP"),
        losers=("ResNet18/AP", "ResNet18/MP"),
    ),
    contest("FAT beats pooling", winners=(FAT,), losers=("ViT/AP", "ViT/MP")),
    # The rest are about position, so bags of slices in no order cannot test them.
    contest("FAT beats 1DConv", winners=(FAT,), losers=("ViT/1DConv",), ordered=True),
    contest(
        "Learned position embeddings beat none",
        winners=(FAT,),
        losers=(NO_PE,),
        ordered=True,
    ),
    contest(
        "Learned position embeddings beat sinusoidal ones",
        winners=(FAT,),
        losers=(SIN_PE,),
        ordered=True,
    ),
    contest(
        "VLFAT on all slices beats FAT on its training length",
        winners=(VLFAT,),
        losers=(FAT,),
        ordered=True,
    ),
    Claim(
        "VLFAT beats FAT at the lengths that FAT never saw "
        "(balanced accuracy difference)",
        measure=ACCURACY_DIFFERENCE,
        first=Rows("length_cases", model=VLFAT, unseen=True, ordered=True),
        second=Rows("length_cases", model=FAT, unseen=True, ordered=True),
        rule=Above(0),
        figure="robustness",
        needs=ORDER,
        gates=GATES,
    ),
)
