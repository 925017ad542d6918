"""Each claim on stored tables that are built to agree with it, and on tables built to disagree.

The tables are written from the claims' words, not from their `Rows`, so swapped sides would show.
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from octlib.declaration import papers
from octlib.workflow.tables import read_table, write_table

CASES = [f"c{number}" for number in range(30)]
LWBNA = "model == 'LWBNA_Unet'"


def rows(**levels):
    """A row for each case, seed and combination of levels, with a Dice near 0.9."""
    levels = {"seed": range(3), **levels}
    table = pd.DataFrame(product(CASES, *levels.values()), columns=["case", *levels])
    table["group"] = table.case
    table["rank"] = table.case.map(CASES.index)
    return table.assign(data="real", dice=np.random.default_rng(0).normal(0.9, 0.001, len(table)))


@cache
def lwbna():
    models = ["LWBNA_Unet", "Unet_AB", "Unet", "Unet_AB_128_Upsampling_Add", "LWBNA_Unet, MSE", "threshold"]
    cases = rows(model=models).assign(extra_contours=1, clear=True, unit="mm")
    cases["manual_area"] = 0.2 + cases["rank"] / 50
    cases["area"] = cases.manual_area + (cases.dice - 0.9)
    stopping = ["fixed epochs", "early stopping"]
    side = [
        rows(experiment=["size"], model=["LWBNA_Unet"], setting=["25", "50", "100", "300"]),
        rows(experiment=["ablation"], model=["LWBNA_Unet"], setting=["0", "4", "5"]),
        rows(experiment=["pre-training"], model=["DeepLabv3+, ImageNet", "DeepLabv3+, scratch"]),
    ]
    side = [table.assign(stopping="fixed epochs") for table in side]
    side.append(
        rows(
            experiment=["repeats"],
            model=["LWBNA_Unet", "Unet", "DeepLabv3+"],
            seed=range(8),
            stopping=stopping,
        )
    )
    scores = rows(model=["LWBNA_Unet", "threshold"], measure=["perimeter"])
    scores["truth"] = scores["rank"] % 2 == 1
    scores = scores.assign(diagnosis=np.where(scores.truth, "glaucoma", "normal"), score=scores.dice)
    others = rows(experiment=["vessels", "rnfl"], model=["LWBNA_Unet", "Unet", "Unet_AB", "second grader"])
    return {"cases": cases, "side_cases": pd.concat(side), "other_cases": others, "roc_scores": scores}


@cache
def swin_unetr():
    cases = rows(model=["U-Net", "U-Net3+", "Swin-UNETR-24", "Swin-UNETR-48"], label=["IRF", "PED"])
    cases = cases.assign(quartile=1 + cases["rank"] % 4, tp=50, fn=50, tn=50, fp=50)
    schedules = rows(model=["U-Net"], schedule=["cyclic", "constant"])
    return {"cases": cases, "schedules": schedules}


@cache
def patches():
    cases = rows(network=["U-Net"], mode=["2D", "2.5D", "3D"], input=["full", "patch"], label=["IRF", "SRF"])
    slices = rows(model=["U-Net, 2D, full"], slices=["fluid", "all"])
    slices["vendor"] = np.array(["Cirrus", "Spectralis", "Topcon"])[slices["rank"] % 3]
    cases["model"] = cases["mode"] + cases.input
    return {"cases": cases, "equal_cases": cases, "slice_cases": slices}


@cache
def vlfat():
    models = ["FE ViViT", "FSA ViViT", "ResNet18/AP", "ResNet18/MP"]
    models += [f"ViT/{name}" for name in ("1DConv", "AP", "MP", "FAT (noPE)", "FAT (sinPE)", "FAT", "VLFAT")]
    cases = rows(model=models, experiment=["main"], ordered=[True])
    lengths = rows(model=["ViT/FAT", "ViT/VLFAT"], unseen=[True, False], ordered=[True])
    for table in (cases, lengths):
        table["label"] = np.where(table["rank"] % 2, "a", "b")
        table["right"] = 0.6
    table1 = pd.DataFrame({"model": models, "score": "balanced accuracy", "low": 0.55, "chance": 0.5})
    return {"cases": cases, "length_cases": lengths, "table1": table1}


def higher(table, where, column="dice", by="0.05"):
    """It agrees if these rows gain, and disagrees if they lose."""
    return table, where, column, by, f"-({by})"


def lower(table, where, column="dice", by="0.05"):
    return table, where, column, f"-({by})", by


def equal(table, where, column="dice"):
    return table, where, column, "0", "0.05"


def steadier_than(rival):
    early = f"stopping == 'early stopping' and model in ('LWBNA_Unet', '{rival}')"
    return (
        "side_cases",
        early,
        "dice",
        "seed * (model != 'LWBNA_Unet') / 99",
        "seed * (model == 'LWBNA_Unet') / 99",
    )


def fewer_poor_than(setting):
    """Half of one side's outlines get past 0.94, though its mean falls."""
    spread = "(setting == '{}') * (0.05 - 0.12 * (rank % 2))"
    return "side_cases", "experiment == 'ablation'", "dice", spread.format(4), spread.format(setting)


SCENARIOS = {
    "LWBNA matches Unet_AB (": equal("cases", "model == 'Unet_AB'"),
    "LWBNA matches Unet (": equal("cases", "model == 'Unet'"),
    "The mid-block removes": higher("cases", "model == 'Unet_AB_128_Upsampling_Add'", "extra_contours", "1"),
    "LWBNA marks fewer false": higher("cases", "model == 'Unet'", "extra_contours", "1"),
    "LWBNA matches Unet_AB on vessels": equal(
        "other_cases", "experiment == 'vessels' and model == 'Unet_AB'"
    ),
    "Dice loss beats": lower("cases", "model == 'LWBNA_Unet, MSE'"),
    "LWBNA's area has no bias": equal("cases", LWBNA, "area"),
    "LWBNA's area tracks": ("cases", LWBNA, "area", "0.1", "rank % 2 / 3"),
    "LWBNA's area is nearer": (
        "cases",
        "area > 0",
        "area",
        "(model == 'threshold') * -0.1",
        "(model == 'LWBNA_Unet') * -0.1",
    ),
    "LWBNA and Unet_AB measure": equal("cases", "model == 'Unet_AB'", "area"),
    "Fifty images": equal("side_cases", "experiment == 'size' and setting == '300'"),
    "LWBNA varies less between runs than Unet": steadier_than("Unet"),
    "LWBNA varies less between runs than DeepLab": steadier_than("DeepLabv3+"),
    "LWBNA beats DeepLabv3+": lower("side_cases", "model == 'DeepLabv3+' and stopping == 'fixed epochs'"),
    "ImageNet weights help": higher("side_cases", "model == 'DeepLabv3+, ImageNet'"),
    "Four narrowing steps leave fewer poor outlines than no": fewer_poor_than("0"),
    "Four narrowing steps leave fewer poor outlines than five": fewer_poor_than("5"),
    "LWBNA beats Unet on vessels": lower("other_cases", "experiment == 'vessels' and model == 'Unet'"),
    "LWBNA beats a second grader": lower(
        "other_cases", "experiment == 'vessels' and model == 'second grader'"
    ),
    "LWBNA matches Unet_AB on the RNFL": equal("other_cases", "experiment == 'rnfl' and model == 'Unet_AB'"),
    "FAZ perimeter detects": higher("roc_scores", f"{LWBNA} and truth", "score"),
    "LWBNA's perimeter detects": lower("roc_scores", "model == 'threshold' and truth", "score"),
    "U-Net3+ beats Swin-UNETR-24": lower("cases", "model == 'Swin-UNETR-24'"),
    "U-Net3+ beats Swin-UNETR-48": lower("cases", "model == 'Swin-UNETR-48'"),
    "U-Net3+ beats U-Net ": lower("cases", "model == 'U-Net'"),
    "Swin-UNETR-48 matches": equal("cases", "model == 'Swin-UNETR-48'"),
    "Swin-UNETR-24 beats": higher("cases", "model == 'Swin-UNETR-24'"),
    "PED is easier": higher("cases", "label == 'PED'"),
    "The largest quarter": higher("cases", "quartile == 4"),
    "Models miss more": higher("cases", "tn > 0", "fn", "20"),
    "A cyclic learning rate": higher("schedules", "schedule == 'cyclic'"),
    "Patches beat full images, all": higher("cases", "input == 'patch'"),
    "Patches beat full images at equal": higher("equal_cases", "input == 'patch'"),
    "U-Net is better in 2D": higher("cases", "mode == '2D'"),
    "U-Net is better in 2.5D": higher("cases", "mode == '2.5D'"),
    "SRF is easier": higher("cases", "label == 'SRF'"),
    "Training only on slices": higher("slice_cases", "slices == 'fluid' and vendor != 'Topcon'"),
    "It makes no difference on Topcon": equal("slice_cases", "slices == 'fluid' and vendor == 'Topcon'"),
    "VLFAT beats FE ViViT": lower("cases", "model == 'FE ViViT'", "right"),
    "VLFAT beats FSA ViViT": lower("cases", "model == 'FSA ViViT'", "right"),
    "Under pooling, ViT": lower("cases", "model.str.startswith('ResNet')", "right"),
    "FAT beats pooling": lower("cases", "model in ('ViT/AP', 'ViT/MP')", "right"),
    "FAT beats 1DConv": lower("cases", "model == 'ViT/1DConv'", "right"),
    "Learned position embeddings beat none": lower("cases", "model == 'ViT/FAT (noPE)'", "right"),
    "Learned position embeddings beat sin": lower("cases", "model == 'ViT/FAT (sinPE)'", "right"),
    "VLFAT on all slices": higher("cases", "model == 'ViT/VLFAT'", "right"),
    "VLFAT beats FAT at the lengths": higher("length_cases", "model == 'ViT/VLFAT' and unseen", "right"),
}
TABLES = {"lwbna": lwbna, "swin_unetr": swin_unetr, "patches": patches, "vlfat": vlfat}
EVERY_CLAIM = [(name, claim) for name in TABLES for claim in papers()[name].claims]


def stored_with(name, claim, agreeing, folder):
    ((table, where, column, *shifts),) = (s for start, s in SCENARIOS.items() if claim.text.startswith(start))
    changed = TABLES[name]()[table].reset_index(drop=True)
    changed[column] = changed[column] + changed.eval(where) * changed.eval(shifts[not agreeing])
    write_table(changed, folder / "table.csv")
    return TABLES[name]() | {table: read_table(folder / "table.csv"), "histories": histories(name, table)}


@cache
def histories(name, table):
    """Level learning curves for every model of a table."""
    models = TABLES[name]()[table].reindex(columns=["experiment", "model", "setting"]).drop_duplicates()
    models["experiment"] = models.experiment.astype(object).fillna("main")
    epochs = models.merge(pd.DataFrame({"epoch": range(1, 9)}), how="cross")
    return epochs.assign(seed=0, fold=0, pixels=128, validation_score=0.9)


@pytest.mark.parametrize(("name", "claim"), EVERY_CLAIM, ids=[claim.text[:40] for _, claim in EVERY_CLAIM])
def test_a_claim_can_agree_and_can_disagree(name, claim, tmp_path):
    agreeing = stored_with(name, claim, True, tmp_path)
    assert claim.judge(agreeing, "real")["verdict"] == "agrees"
    assert claim.judge(agreeing, "real", synthetic={"real"})["verdict"] == "illustration"
    assert claim.judge(stored_with(name, claim, False, tmp_path), "real")["verdict"] == "disagrees"


def claim_that(start):
    return next((name, claim) for name, claim in EVERY_CLAIM if claim.text.startswith(start))


def rising(rows):
    return rows.get("epoch", 0) / 50


@pytest.mark.parametrize(
    ("start", "changes", "verdict", "reason"),
    [
        ("LWBNA matches Unet (", {"dice": 0.5}, "inconclusive", "Not learned"),
        ("LWBNA matches Unet (", {"validation_score": rising}, "inconclusive", "Still improving"),
        ("LWBNA beats DeepLab", {"pixels": 64}, "inconclusive", "handicapped"),
        ("LWBNA's area has no bias", {"unit": "px"}, "not testable", "spacing"),
        ("FAZ perimeter", {"diagnosis": "diabetic"}, "not testable", "glaucoma"),
        ("VLFAT beats FE", {"low": 0.4}, "inconclusive", "chance"),
        ("FAT beats 1DConv", {"ordered": False}, "not testable", "order"),
    ],
)
def test_no_verdict_without_a_fit_model_or_the_right_data(start, changes, verdict, reason, tmp_path):
    name, claim = claim_that(start)
    tables = {key: rows.assign(**changes) for key, rows in stored_with(name, claim, True, tmp_path).items()}
    found = claim.judge(tables, "real")
    assert found["verdict"] == verdict and reason in found["reason"]


@pytest.mark.parametrize(
    ("kept", "reason"), [("seed < 2 or model == 'U-Net3+'", "3 seeds a model, not 2"), ("rank < 9", "not 9")]
)
def test_a_verdict_needs_three_seeds_on_each_side_and_ten_groups(kept, reason, tmp_path):
    name, claim = claim_that("U-Net3+ beats U-Net ")
    tables = stored_with(name, claim, True, tmp_path)
    found = claim.judge(tables | {"cases": tables["cases"].query(kept)}, "real")
    assert found["low"] > 0 and found["verdict"] == "inconclusive" and reason in found["reason"]


def test_the_noise_floor_is_the_widest_gap_between_seeds_and_rounding_contradicts_no_rule(tmp_path):
    name, claim = claim_that("U-Net3+ beats U-Net ")
    tables = stored_with(name, claim, True, tmp_path)
    cases = tables["cases"]
    noisy = cases.assign(dice=0.8 + 0.01 * cases.seed * (cases.model == "U-Net"))
    assert claim.judge(tables | {"cases": noisy}, "real")["noise"] == pytest.approx(0.02)
    slight = cases.assign(dice=0.8 + 0.00003 * (cases.model == "U-Net3+"))
    found = claim.judge(tables | {"cases": slight}, "real")
    assert (found["low"], found["verdict"]) == (0, "inconclusive")
