"""A fifth paper, as small as one can be."""

from functools import partial

from octlib.analysis.claims import Above, Claim, Rows
from octlib.analysis.measures import DICE_DIFFERENCE
from octlib.data.survey import with_masks
from octlib.declaration import Paper, Plot
from octlib.viz.boxes import boxes
from octlib.workflow.settings import Count, Settings


class ToySettings(Settings):
    scans: Count = 12
    """Phantoms to draw."""
    epochs: Count = 1
    """Epochs of a training."""
    width: Count = 4
    """Channels of the wide network."""


PAPER = Paper(
    title="Toys: is wider better?",
    citation="Nobody et al. (2020).",
    settings=ToySettings,
    accepts=with_masks,
    claims=[
        Claim(
            "Wide beats narrow",
            measure=DICE_DIFFERENCE,
            first=Rows(model="wide"),
            second=Rows(model="narrow"),
            rule=Above(0),
            figure="dice",
        )
    ],
    plots=[Plot("dice", "Figure 1: toys", draw=partial(boxes, colours={}), rows=[Rows("cases")])],
)
