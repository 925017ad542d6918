from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.stats import kruskal
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from toys import write

from octlib.analysis.intervals import score_difference
from octlib.data.load import load
from octlib.data.sets.diagnoses import olives_patients
from octlib.data.splits import join_copies
from octlib.errors import OctlibError
from octlib.files import data_home
from octlib.papers.vlfat import phantom as diseases
from octlib.papers.vlfat.datasets import accepts
from octlib.papers.vlfat.scores import auroc, balanced_accuracy, called


def noise(seed):
    return np.random.default_rng(seed).integers(0, 255, (8, 9), np.uint8)


@given(st.integers(0, 999))
def test_weighted_scores_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    odds = random.integers(1, 4, (30, 3))  # with many ties
    cases = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=["p_007", "p_b", "p_c"])
    cases["label"], cases["group"], weights = (
        ["007", "b", "c"] * 10,
        range(30),
        random.integers(1, 4, (1, 30)),
    )
    theirs = balanced_accuracy_score(cases.label, called(cases), sample_weight=weights[0])
    assert balanced_accuracy(cases, weights)[0] == pytest.approx(theirs)
    theirs = roc_auc_score(cases.label, cases.filter(like="p_"), sample_weight=weights[0], multi_class="ovr")
    assert auroc(cases, weights)[0] == pytest.approx(theirs)
    same = score_difference(cases, cases, balanced_accuracy)
    assert (same.estimate, same.low, same.high, same.n) == (0, 0, 0, 30)


def test_the_phantom_is_imbalanced_and_its_slice_count_says_nothing():
    counts = pd.Series([diseases._setup(i)[0] for i in range(2400)])
    names = pd.Series([case.diagnosis for case in diseases.diagnosis_phantom(2400, 16)])
    assert Counter(names) == {name: 100 * share for name, share in diseases.SHARES.items()}
    assert (counts.min(), counts.max()) == (25, 261) and counts.mean() == pytest.approx(81, abs=4)
    assert kruskal(*(part for _, part in counts.groupby(names))).pvalue > 0.01
    assert diseases.diagnosis_phantom(1, 16).cases[0].read().pixels.shape == (counts[0], 32, 16)


def test_rvo_lies_to_one_side_and_five_slices_can_miss_cnv3():
    def swellings(name):
        return [diseases.diseased_eye(patient, name).oedema[0] for patient in range(50)]

    assert (
        np.median([abs(d.y) for d in swellings("RVO")])
        > 1
        > 3 * np.median([abs(d.y) for d in swellings("DME")])
    )
    assert max(2 * dome.radii[1] for dome in swellings("CNV3")) <= 6 / 5


def test_farsiu_volumes_have_slices_first_and_distinct_subjects():
    images, folder = np.stack([noise(i) for i in range(3)], axis=2), data_home() / "duke_amd/outer"
    folder.mkdir(parents=True)
    for kind in ("AMD", "Control"):
        savemat(folder / f"Farsiu_Ophthalmology_2013_{kind}_Subject_1001.mat", {"images": images})
    data = load("duke_amd")
    assert data.diagnoses() == ("amd", "control") and len({case.group for case in data}) == 2
    assert np.array_equal(data.cases[0].read().pixels[2], noise(2))


@pytest.fixture
def olives():
    """Three labelled visits of two patients, in a table of each kind."""
    root = data_home() / "olives/OLIVES"
    visits = {
        "Prime_FULL/01-001/W0/OS/{}.png": 57,
        "TREX DME/GILA/0201GOD/V1/OD/TREXJ_{:06}.tif": 201,
        "TREX DME/TREX/0201TOS/V3/OS/TREX_DME_{:06}.jpg": 201,
    }
    for name in visits:
        for index in range(11):
            write(root / name.format(index), noise(index))
    table = pd.DataFrame({"Path": ["/" + name.format(0) for name in visits], "Patient_ID": visits.values()})
    table[:2].to_csv(root / "Biomarker_Clinical_Data_Images.csv", index=False)
    table[1:].to_excel(root / "Clinical_Data_Images.xlsx", index=False)
    return root


def test_olives_orders_slices_and_takes_patients_from_its_tables(olives):
    data = load("olives")
    assert [case.group for case in data] == ["patient-57", "patient-201", "patient-201"]
    assert [case.diagnosis for case in data] == ["dr", "dme", "dme"]
    assert np.array_equal(data.cases[0].read().pixels, [noise(i) for i in range(11)])


def test_olives_fundus_pictures_are_not_slices(olives):
    write(olives / "Prime_FULL/01-001/W0/OS/fundus_OS_W0.tif", noise(0)[:5])
    write(olives / "TREX DME/GILA/0201GOD/V1/OD/TREXJ_000.tif", noise(0)[:5])
    write(olives / "TREX DME/TREX/0201TOS/V3/OS/TREX_DME_001.tif", noise(0))
    assert [len(case.read().pixels) for case in load("olives")] == [11, 11, 11]


def test_olives_leaves_out_unlabelled_eyes_and_visits(olives):
    write(olives / "TREX DME/GILA/0201GOD/V1/OS/TREXJ_000000.tif", noise(0))
    write(olives / "Prime_FULL/01-001/W0/OD/0.tif", noise(0))
    write(olives / "Prime_FULL/01-001/W4/OS/0.tif", noise(0))
    assert [case.name for case in load("olives")] == ["01-001/W0/OS", "0201GOD/V1/OD", "0201TOS/V3/OS"]
    for table in olives.glob("*Images.*"):
        table.unlink()
    with pytest.raises(OctlibError, match="needs a label table"):
        load("olives")


def test_olives_real_table_has_two_visits_of_96_eyes_of_87_patients(real):
    patients = olives_patients(real("olives"))
    assert len(patients) == 2 * 96
    assert len(set(patients.values())) == 87


def test_neh_ut_reads_a_picture_once_however_often_its_table_lists_it():
    root = data_home() / "neh_ut"
    rows = ["Patient ID,Class,Eye,B-scan,Label,Directory"]
    for index, suffix in [(0, "tif"), (1, "tif"), (0, "tif"), (1, "TIF")]:
        write(root / f"CNV/1/{index}_CNV.tif", noise(index))
        rows.append(f"1,CNV,OD,{index},CNV,CNV/1/{index}_CNV.{suffix}")
    (root / "data_information.csv").write_text("\n".join(rows))
    (case,) = load("neh_ut")
    assert np.array_equal(case.read().pixels, [noise(0), noise(1)])


def test_neh_ut_follows_its_table_and_copies_across_classes_share_a_group():
    root, rows = data_home() / "neh_ut", ["Patient ID,Class,Eye,B-scan,Label,Directory"]
    for name, folder, first in [("NORMAL", "1/OD", 0), ("CNV", "1", 20), ("DRUSEN", "7/OS", 22)]:
        for index in (2, 10, 0):
            write(root / f"NEH_UT/{name}/{folder}/{index}_normal.TIF", noise(first + index))
            rows.append(f"{folder[0]},{name},OD,{index},NORMAL,{name}/{folder}/{index}_Normal.tif")
    (root / "data_information.csv").write_text("\n".join(rows))
    data = join_copies(load("neh_ut"))
    assert [case.group for case in data] == ["normal-1", "cnv-1", "cnv-1"]
    assert np.array_equal(data.cases[0].read().pixels, [noise(0), noise(2), noise(10)])


def test_unal_bags(real):
    real("unal")
    bags = load("unal", diagnoses=True)
    assert (len(bags), bags.ordered, bags.diagnoses()) == (265, False, ("amd", "control", "dme", "rvo"))
    assert bags["bag-000"].read().pixels.shape == (2, 420, 630)


def test_a_folder_of_volumes_by_diagnosis(tmp_path):
    for index in (1, 2, 10):
        write(tmp_path / f"Volumes/AMD/anna/od/{index}.png", noise(index))
    (tmp_path / "Volumes/normal").mkdir()
    np.save(tmp_path / "Volumes/normal/007.npy", np.stack([noise(5)] * 2))
    data = load(str(tmp_path))
    assert [(c.name, c.group, c.diagnosis) for c in data] == [
        ("AMD/anna/od", "anna", "amd"),
        ("normal/007", "007", "normal"),
    ]
    assert np.array_equal(data.cases[0].read().pixels[2], noise(10))
    with pytest.raises(OctlibError, match=r"has amd \(1\), normal \(1\)"):
        accepts(data)
