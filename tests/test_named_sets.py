import numpy as np
import pandas as pd
import pytest
from toys import disc_scan, write

from octlib.analysis.overlap import dice
from octlib.data.load import load, load_named
from octlib.data.named import SOURCES
from octlib.data.splits import holdout
from octlib.errors import MissingDataError, OctlibError
from octlib.files import data_home
from octlib.training.scoring import score_masks

SCAN = disc_scan(0)


@pytest.mark.parametrize("name", SOURCES)
def test_an_absent_set_says_how_to_get_it(name):
    with pytest.raises(MissingDataError, match=f"octlib fetch {name}" if SOURCES[name].url else "Unpack it"):
        load(name)


def test_drive_without_all_its_test_tracings():
    root = data_home() / "drive/outer/DRIVE"
    for name in ("training/images/21_training", "test/images/01_test", "test/images/02_test"):
        write(root / f"{name}.tif", np.dstack([SCAN.pixels] * 3))
    write(root / "training/1st_manual/21_manual1.gif", SCAN.mask * 255)
    write(root / "training/mask/21_training_mask.gif", SCAN.mask * 0 + 255)
    write(root / "test/1st_manual/01_manual1.gif", SCAN.mask * 255)
    write(root / "test/2nd_manual/01_manual2.gif", SCAN.mask.T.copy())
    assert [case.name for case in load("drive")] == ["drive-01", "drive-21"]
    assert np.array_equal(load("drive")["drive-21"].read().mask, SCAN.mask)
    (second,) = load_named("drive", grader=2)
    assert np.array_equal(second.read().mask, SCAN.mask.T)


def test_octa500_has_two_fields_and_diagnoses():
    root = data_home() / "octa500/OCTA-500"
    for field, number in ((6, 10001), (3, 10301)):
        write(root / f"OCTA_{field}mm/Projection Maps/OCTA(ILM_OPL)/{number}.bmp", SCAN.pixels)
        write(root / f"OCTA_{field}mm/Projection Maps/OCT(ILM_OPL)/{number}.bmp", SCAN.pixels // 2)
        write(root / f"Label/GT_FAZ/{number}.bmp", SCAN.mask * 255)
    pd.DataFrame({"ID": [10001, 10301], "Disease": ["DR", "NORMAL"]}).to_excel(root / "Text labels.xlsx")
    data = load("octa500")
    assert [(c.diagnosis, c.read().spacing_mm[0]) for c in data] == [("normal", 3 / 304), ("dr", 6 / 400)]
    assert all(np.array_equal(case.read().pixels, SCAN.pixels) for case in data)


def test_octa500s_earlier_release_has_the_faz_among_the_vessels():
    root = data_home() / "octa500/OCTA-500_ground_truth"
    levels = SCAN.mask * 100
    levels[:2] = 255
    for field, number in ((6, 10001), (3, 10301)):
        write(root / f"OCTA_{field}M/Projection Maps/OCTA(ILM_OPL)/{number}.bmp", SCAN.pixels)
        write(root / f"OCTA_{field}M/GroundTruth/{number}.bmp", levels)
    scans = [case.read() for case in load("octa500")]
    assert [scan.spacing_mm[0] for scan in scans] == [3 / 304, 6 / 400]
    assert all(np.array_equal(scan.mask, SCAN.mask) for scan in scans)

    write(root / "OCTA_3M/GroundTruth/10301.bmp", SCAN.mask * 255)
    with pytest.raises(OctlibError, match=r"10301.bmp has no pixel of grey level 100"):
        load("octa500")["octa500-10301"].read()
    write(root / "Label/GT_FAZ/10301.bmp", SCAN.mask * 255)
    assert np.array_equal(load("octa500")["octa500-10301"].read().mask, SCAN.mask)


def test_socta_splits_without_its_repeated_scans_leaking(real):
    real("socta")
    data = load("socta")
    table = holdout(data, 0.15, 0.2).table()
    assert (len(table), table.group.nunique()) == (910, 866)
    assert data.cases[0].read().spacing_mm == (3 / 320, 3 / 320)


def test_chases_graders_agree_as_published(real):
    real("chase")
    first = load("chase")
    second = load_named("chase", grader=2)
    assert len({case.group for case in first}) == 14
    assert dice(score_masks(first, (case.read().mask for case in second))).mean() == pytest.approx(
        0.7765, abs=5e-4
    )
