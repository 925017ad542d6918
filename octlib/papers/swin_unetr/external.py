"""A test on `unal`: other scans, traced by other people, that no model trained on."""

from functools import partial

import numpy as np
import pandas as pd

from octlib.analysis.intervals import interval_table
from octlib.analysis.overlap import counts, dice
from octlib.data.load import optional
from octlib.data.types import Dataset
from octlib.papers.swin_unetr.flatten import with_boundaries
from octlib.training.cache import TrainedModel
from octlib.training.grid import Grid
from octlib.training.scoring import for_each

ALARM_PIXELS = 100
FLUIDS = ("IRF", "SRF")
_COLUMNS = ["data", "model", "case", "group", "label", "dice", "fluid_pixels"]


def external_data(trained_on: Dataset) -> Dataset | None:
    """None if it cannot test models of that data, or after saying how to get it."""
    if trained_on.synthetic or "IRF" not in trained_on.classes:
        return None
    unal = optional("unal")
    return with_boundaries(unal) if unal else None


def _tested(data: Dataset, trained: TrainedModel) -> pd.DataFrame:
    model = trained.predictor()
    numbers = {name: number for number, name in enumerate(model.classes, start=1)}
    fluids = [numbers[name] for name in FLUIDS if name in numbers]
    rows = []
    for case in data:
        scan = case.read()
        is_control = not scan.labels().any()
        cysts = scan.labels() == 1 + data.classes.index("cyst")
        if is_control or cysts.any():
            (mask,) = model.masks([scan])
            row = {
                "data": data.name,
                "case": case.name,
                "group": case.group,
                "label": "control" if is_control else "cyst",
                **counts(cysts, mask == numbers["IRF"]),
                "fluid_pixels": np.isin(mask, fluids).sum(),
            }
            rows.append(trained.job.keys() | row)
    return pd.DataFrame(rows).assign(dice=dice)


def tested(grid: Grid, data: Dataset | None) -> pd.DataFrame:
    """A row for each scan with cysts, which should be called IRF, and each control."""
    if data is None:
        return pd.DataFrame(columns=_COLUMNS)
    return for_each(partial(_tested, data), grid)


def summary(cases: pd.DataFrame) -> pd.DataFrame:
    """Dice on the cysts, and the share of controls in which a model marks fluid."""
    controls = cases[cases.label == "control"]
    controls = controls.assign(alarm=controls.fluid_pixels > ALARM_PIXELS)
    by = ["data", "model"]
    alarms = f"controls with over {ALARM_PIXELS} pixels of fluid"
    return pd.concat(
        [
            interval_table(cases, by, "dice").assign(score="cyst Dice"),
            interval_table(controls, by, "alarm").assign(score=alarms),
        ]
    )
