"""`review.csv`, in a folder of predictions: which outlines a person accepted or rejected."""

from collections.abc import Mapping

import pandas as pd

from octlib.apply.destination import Destination, locked
from octlib.apply.marker import REVIEW
from octlib.data.sheets import read_sheet
from octlib.errors import OctlibError
from octlib.workflow.tables import write_table

ACCEPTED = "accepted"
REJECTED = "rejected"
_WORDS = {"": "", "accept": ACCEPTED, ACCEPTED: ACCEPTED, "reject": REJECTED, REJECTED: REJECTED}


def _rows(predictions: Destination) -> dict[str, dict[str, str]]:
    """By case, with any columns that the person added."""
    path = predictions.folder / REVIEW
    if not path.exists():
        return {}
    header, lines = read_sheet(path, "case")
    if "decision" not in header:
        raise OctlibError(f"{path} has no column named 'decision'. Add it beside 'case'.")
    rows = {}
    for line, cells in lines:
        row = dict.fromkeys(header, "") | {
            name: cell.removeprefix("'") for name, cell in zip(header, cells, strict=False)
        }
        if row["decision"].lower() not in _WORDS:
            raise OctlibError(
                f"{path}, line {line}: '{row['decision']}' is no decision. Write accepted or rejected."
            )
        if row["case"] not in predictions.journal.records and not row.get("outline"):
            raise OctlibError(f"{path}, line {line}: there is no case '{row['case']}'. Correct its name.")
        rows[row["case"]] = row | {"decision": _WORDS[row["decision"].lower()]}
    return rows


def _outline(predictions: Destination, case: str) -> str:
    """Stands for the mask last measured. The letters keep a spreadsheet from taking it for a number."""
    return f"mask-{predictions.journal.records[case].mask}"


def decisions(predictions: Destination) -> Mapping[str, str]:
    """A decision lapses when its outline changes, as after a correction."""
    return {
        case: row["decision"]
        for case, row in _rows(predictions).items()
        if case in predictions.journal.records and row.get("outline", "") in ("", _outline(predictions, case))
    }


def decide(predictions: Destination, case: str, decision: str) -> None:
    """Save one decision at once. An empty one takes it back."""
    with locked(predictions.folder):
        rows = _rows(predictions)
        rows[case] = rows.get(case, {}) | {
            "case": case,
            "decision": decision,
            "outline": _outline(predictions, case),
        }
        write_table(pd.DataFrame(rows.values()).fillna(""), predictions.folder / REVIEW)
