"""A paragraph for a paper's methods, from what a study did."""

from importlib.metadata import version

import pandas as pd

from octlib.data.named import SOURCES
from octlib.ready.shipped import METHODS, TRAINING
from octlib.study.sources import Study

_LIBRARIES = {
    "onnxruntime": "ONNX Runtime",
    "torch": "PyTorch",
    "scipy": "SciPy",
    "statsmodels": "statsmodels",
}
_REFERENCES = {
    "Dice 1945": "Dice LR. Ecology 1945;26:297-302.",
    "Bland and Altman 1986": "Bland JM, Altman DG. Lancet 1986;327:307-310.",
    "Shrout and Fleiss 1979": "Shrout PE, Fleiss JL. Psychol Bull 1979;86:420-428.",
    "Efron and Stein 1981": "Efron B, Stein C. Ann Stat 1981;9:586-596.",
    "Holm 1979": "Holm S. Scand J Stat 1979;6:65-70.",
}


def methods(study: Study, counts: pd.DataFrame, overlaps: pd.DataFrame, differences: pd.DataFrame) -> str:
    """In Markdown, with its references. It describes only the analyses that had data."""
    sentences = [*_scans(study, counts), _model(study), *_review(counts)]
    if len(overlaps):
        sentences.append(
            f"Outlines were compared with the tracings of {_counted(len(study.graders), 'grader')} on "
            f"{_counted(overlaps.case.nunique(), 'analysed scan')} by the Dice coefficient (Dice 1945), by "
            "bias and 95% limits of agreement (Bland and Altman 1986), and by ICC(2,1) (Shrout and Fleiss "
            "1979)."
        )
    if len(differences):
        sentences.append(
            f"Each diagnosis was compared with {differences.reference.iloc[0]} by the difference in means, "
            "with a two-sided t test and Holm's correction over each rater's tests (Holm 1979), and by the "
            "area under the ROC curve, in a direction fixed beforehand."
        )
    if len(overlaps) or len(differences):
        total = counts.iloc[-1]
        unit = "patient" if total.analysed_groups < total.analysed else "scan"
        sentences.append(
            "Standard errors and 95% intervals are from the jackknife (Efron and Stein 1981), leaving out "
            f"one {unit} at a time."
        )
        if unit == "scan":
            sentences.append("No two scans were known to be of one patient.")
    versions = ", ".join(f"{name} {version(package)}" for package, name in _LIBRARIES.items())
    text = " ".join([*sentences, f"The analysis used octlib {version('octlib')}, with {versions}."])
    references = [f"- {full}" for short, full in _REFERENCES.items() if short in text]
    return "\n".join([text, "", *references]).strip() + "\n"


def _counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def _scans(study: Study, counts: pd.DataFrame) -> list[str]:
    *diagnoses, total = counts.itertuples()
    kind = "synthetic scan" if study.data.synthetic else "scan"
    each = ", ".join(f"{row.scans} {row.diagnosis}" for row in diagnoses)
    sentences = [f"The study had {_counted(total.scans, kind)}{f' ({each})' if each else ''}."]
    if study.data.name in SOURCES:
        sentences.append(f"They are from {SOURCES[study.data.name].credit.rstrip('.')}.")
    return sentences


def _model(study: Study) -> str:
    marker = study.predictions.marker
    weights = f" (weights {marker['weights']})" if "weights" in marker else ""
    if marker.get("model") in METHODS:
        credit = SOURCES[TRAINING[marker["model"]]["data"]].credit.rstrip(".")
        model = f"its ready model `{marker['model']}`{weights}, which was trained on the data of {credit}"
    else:
        data = (
            "synthetic scans"
            if marker.get("synthetic")
            else f"the data set `{marker.get('data', 'unknown')}`"
        )
        model = f"a model{weights} trained on {data}"
    return f"They were measured with octlib {marker['octlib']}, using {model}."


def _review(counts: pd.DataFrame) -> list[str]:
    *diagnoses, total = counts.itertuples()
    sentences = []
    if reviewed := total.accepted + total.rejected:
        sentences.append(f"{_counted(reviewed, 'outline')} had a decision in review.")
    if total.edited:
        sentences.append(f"Hand corrections replaced {_counted(total.edited, 'outline')}.")
    reasons = {"failed": "failed", "no_outline": "had no outline", "rejected": "were rejected in review"}
    for column, reason in reasons.items():
        if number := getattr(total, column):
            each = ", ".join(f"{getattr(row, column)} {row.diagnosis}" for row in diagnoses)
            sentences.append(f"Scans that {reason} were left out: {number}{f' ({each})' if each else ''}.")
    return [
        *sentences,
        f"That left {_counted(total.analysed, 'scan')} in {_counted(total.analysed_groups, 'group')}.",
    ]
