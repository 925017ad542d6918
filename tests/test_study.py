"""The study's library. tests/notebooks runs its notebook."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.metrics import roc_auc_score
from toys import write

from octlib import predict
from octlib.data.phantoms.octa import draw_octa
from octlib.errors import OctlibError
from octlib.study import groups, tables
from octlib.study.decisions import decide, decisions
from octlib.study.methods import methods
from octlib.study.review import Review
from octlib.study.settings import StudySettings
from octlib.study.sources import open_study

SQUARE = np.pad(np.full((40, 40), 255, np.uint8), 108)
PIXEL_MM2 = (3 / 256) ** 2


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    """Four patients, with two eyes each. A second grader traced three of the scans, under other names."""
    monkeypatch.chdir(tmp_path)
    rows = ["image,mask,group,diagnosis"]
    for seed in range(8):
        scan = draw_octa(seed)
        write(Path(f"scans/{seed}.png"), scan.pixels)
        write(Path(f"tracings/{seed}.png"), scan.mask * 255)
        rows.append(f"scans/{seed}.png,tracings/{seed}.png,p{seed // 2},{'Normal' if seed < 4 else 'ill'}")
        if seed < 3:
            write(Path(f"second grader/images/again-{seed}.tif"), scan.pixels)
            write(Path(f"second grader/masks/again-{seed}.png"), SQUARE)
    Path("study.csv").write_text("\n".join(rows))
    return "study.csv"


def opened(data, **parameters):
    cfg = StudySettings.checked("quick", parameters)
    return open_study(cfg.source(data), Path("home"), cfg)


def test_graders_are_matched_by_pixels_and_measured_as_the_model_is(manifest):
    study = opened(manifest, field_mm=3, graders="second grader")
    cases = tables.cases(study)
    values = tables.values(study, cases)
    areas = values[values.measure == "area_mm2"].pivot_table("value", "case", "rater")
    assert areas["grader 1"].tolist() == pytest.approx(
        [draw_octa(seed).mask.sum() * PIXEL_MM2 for seed in range(8)]
    )
    assert areas["grader 2"].dropna().tolist() == pytest.approx([1600 * PIXEL_MM2] * 3)
    overlaps = tables.overlaps(study, cases).set_index(["comparison", "case"]).dice
    truth = draw_octa(0).mask > 0
    assert overlaps["grader 1 vs grader 2", "0"] == pytest.approx(
        2 * (truth & (SQUARE > 0)).sum() / (truth.sum() + 1600)
    )
    assert tables.pairs(values).comparison.value_counts().to_dict() == {
        "model vs grader 1": 8,
        "model vs grader 2": 3,
        "grader 1 vs grader 2": 3,
    }


def test_what_is_left_out_is_counted_by_diagnosis_and_a_correction_lifts_a_rejection(manifest):
    Path("scans/7.png").write_text("damaged")
    study = opened(manifest, field_mm=3)
    for case, decision in {"4": "rejected", "5": "rejected", "0": "accepted"}.items():
        decide(study.predictions, case, decision)
    write(Path("home/predictions-faz/masks/5.png"), SQUARE)

    study = opened(manifest, field_mm=3)
    cases = tables.cases(study)
    counts = tables.counts(cases)
    wanted = ["scans", "failed", "rejected", "analysed", "accepted", "edited", "analysed_groups"]
    assert counts.set_index("diagnosis")[wanted].T.to_dict("list") == {
        "normal": [4, 0, 0, 4, 1, 0, 2],
        "ill": [4, 1, 1, 2, 0, 1, 2],
        "all": [8, 1, 1, 6, 1, 1, 4],
    }
    values = tables.values(study, cases)
    assert set(values.case) == set("012356") and "7.png cannot be read" in study.notes[0]
    differences = groups.differences(groups.against_reference(values, groups.reference_of(values)))
    text = methods(study, counts, tables.overlaps(study, cases), differences)
    for words in (
        "rejected in review were left out: 1 (1 ill, 0 normal)",
        "one patient at a time",
        "compared with normal",
        "Bland JM",
    ):
        assert words in text


def test_a_folder_of_predictions_is_enough_and_its_corrections_count(manifest):
    predict("faz", manifest, "out", field_mm=3)
    write(Path("out/masks/2.png"), SQUARE)
    for study in (opened("phantom", predictions="out"), opened("out"), opened(manifest, predictions="out")):
        values = tables.values(study, tables.cases(study)).set_index(["rater", "measure", "case"])
        assert values.loc["model", "area_mm2", "2"][["value", "group", "diagnosis"]].tolist() == [
            pytest.approx(1600 * PIXEL_MM2),
            "p1",
            "normal",
        ]
        assert not study.data.synthetic
    assert list(study.graders) == ["grader 1"]


def test_review_csv_can_be_filled_in_with_a_spreadsheet(manifest):
    study = opened("scans")
    path = study.predictions.folder / "review.csv"
    path.write_text("My review\nCase;Decision;Why\n3;Reject;blink\n\n4;ACCEPTED\n")
    review = Review(study)
    assert review.cases.uncertainty.is_monotonic_decreasing
    first = review.cases.index[review.place]
    review.decide("accepted")
    assert (
        decisions(study.predictions) == {"3": "rejected", "4": "accepted", first: "accepted"}
        and "blink" in path.read_text()
    )
    for row, words in {"33,rejected": "no case '33'", "3,maybe": "'maybe' is no decision"}.items():
        path.write_text(f"case,decision\n{row}\n")
        with pytest.raises(OctlibError, match=words):
            decisions(study.predictions)


def two_eyes(random, patients, alike=0.8):
    group = np.repeat(np.arange(sum(patients)), 2)
    value = np.sqrt(alike) * random.normal(size=sum(patients))[group] + np.sqrt(1 - alike) * random.normal(
        size=len(group)
    )
    return pd.DataFrame({"group": group, "truth": group >= patients[0], "value": value})


def test_the_error_of_a_difference_is_statsmodels_clustered_one():
    rows = two_eyes(np.random.default_rng(0), (60, 40))
    fit = smf.ols("value ~ truth", rows).fit(cov_type="cluster", cov_kwds={"groups": rows.group})
    found = groups.mean_difference(rows)
    assert found["estimate"] == pytest.approx(fit.params.iloc[1]) and found["n"] == 100
    assert (found["high"] - found["estimate"]) / stats.t.ppf(0.975, 39) == pytest.approx(
        fit.bse.iloc[1], rel=0.02
    )


@pytest.mark.parametrize("patients", [(15, 15), (40, 4)])
def test_two_eyes_of_a_patient_do_not_make_false_differences(patients):
    random = np.random.default_rng(1)
    trials = [two_eyes(random, patients) for _ in range(300)]
    naive = [stats.ttest_ind(rows.value[rows.truth], rows.value[~rows.truth]).pvalue for rows in trials]
    assert (
        np.mean([groups.mean_difference(rows)["p"] < 0.05 for rows in trials])
        < 0.07
        < np.mean(np.less(naive, 0.05))
    )


def test_an_auc_keeps_the_direction_that_was_fixed():
    rows = two_eyes(np.random.default_rng(2), (20, 20))
    rows = rows.assign(
        value=rows.value + rows.truth,
        diagnosis=np.where(rows.truth, "a", "Healthy"),
        rater="model",
        label="FAZ",
    )
    values = pd.concat([rows.assign(measure=name) for name in ("area_px", "circularity")]).drop(
        columns="truth"
    )
    found = groups.aucs(groups.against_reference(values, groups.reference_of(values))).estimate
    expected = roc_auc_score(rows.truth, rows.value)
    assert found.tolist() == pytest.approx([expected, 1 - expected])
    with pytest.raises(OctlibError, match="diagnosis"):
        groups.reference_of(values, "b")
