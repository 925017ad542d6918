import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from toys import write, write_metaimage
from typer.testing import CliRunner

from octlib.cli import app
from octlib.data.load import load, load_named
from octlib.data.survey import b_scans, coverage, unit
from octlib.errors import OctlibError
from octlib.files import data_home

RANDOM = np.random.default_rng(0)


def test_retouch_with_16_bit_spectralis():
    folder = data_home() / "retouch/all/RETOUCH-TrainingSet-Spectralis/TRAIN025"
    pixels = RANDOM.integers(0, 65536, (3, 8, 5), np.uint16)
    mask = RANDOM.integers(0, 4, (3, 8, 5), np.uint8)
    write_metaimage(folder / "oct.mhd", pixels)
    write_metaimage(folder / "reference.mhd", mask)
    write_metaimage(folder.parents[1] / "RETOUCH-TestSet-Cirrus/TEST001/oct.mhd", mask)
    (volume,) = load("retouch")
    assert (volume.vendor, volume.read().spacing_mm) == ("Spectralis", (0.12, 0.00387, 0.011))
    case = b_scans(load("retouch"))["TRAIN025/002"]
    scan = case.read()
    assert (case.group, scan.spacing_mm) == ("TRAIN025", (0.00387, 0.011))
    assert np.array_equal(scan.pixels, pixels[2]) and np.array_equal(scan.mask, mask[2])
    (folder / "oct.raw").write_bytes(b"cut short")
    with pytest.raises(OctlibError, match=r"oct.mhd describes 240 bytes of pixels, but holds at most 9"):
        volume.read()


def test_amd_sd_colours_and_patients():
    root = data_home() / "amd_sd/AMD-SD"
    pixels = RANDOM.integers(0, 256, (2, 6), np.uint8)
    colours = np.array(
        [[9, 9, 9], [3, 250, 0], [240, 5, 5], [0, 0, 200], [255, 255, 9], [255, 0, 255]], np.uint8
    )
    for eye in (1, 2, 10):
        write(
            root / f"images/{eye}/{eye}_7.png", np.hstack([np.dstack([pixels] * 3), np.stack([colours] * 2)])
        )
    with pytest.raises(OctlibError, match="two eyes together"):
        load("amd_sd")
    sheet = pd.DataFrame(
        {"Patient ID": [1, None, 2], "Eye": ["OD", "OS", "OD"], "Eye ID": [1, 2, 10]}, dtype=object
    )
    sheet.to_excel(root / "Demographics of the participants.xlsx", index=False, startrow=1)
    data = load("amd_sd")
    assert [case.group for case in data] == ["patient-1", "patient-1", "patient-2"]
    scan = data.cases[0].read()
    assert data.classes[:3] == ("IRF", "SRF", "PED") and scan.mask[0].tolist() == [0, 1, 2, 3, 4, 5]
    assert np.array_equal(scan.pixels, pixels) and scan.spacing_mm is None


def test_aroi_labels_and_boundaries():
    folder = data_home() / "aroi/24 patient/patient3"
    labels = np.repeat(np.array([0, 0, 1, 7, 2, 6, 3, 5, 4, 4], np.uint8)[:, None], 4, axis=1)
    write(folder / "raw/labeled/patient3_raw0041.png", labels * 20)
    write(folder / "raw/ALL/patient3_raw0001.png", labels * 20)
    write(folder / "mask/number/patient3_raw0041.png", labels)
    (case,) = load("aroi")
    assert case.group == "patient3" and case.read().mask[:, 0].tolist() == [0, 0, 0, 1, 0, 2, 0, 3, 0, 0]
    assert case.read().boundaries[:, 0].tolist() == [2, 8]
    for command in ("fetch", "check"):
        assert "SRF includes subretinal hyperreflective" in CliRunner().invoke(app, [command, "aroi"]).output


def test_duke_dme_uses_graded_slices_and_counts_rows_from_one():
    fluid = np.full((20, 6, 3), np.nan)
    layers = np.full((8, 6, 3), np.nan)
    fluid[..., 1] = 0
    layers[:, 1:5, 1] = np.arange(3, 19, 2)[:, None]
    fluid[8, 2, 1] = 1
    fluid[9, 4, 1] = 2
    (data_home() / "duke_dme").mkdir(parents=True)
    content = {
        "images": RANDOM.integers(0, 256, (20, 6, 3), np.uint8),
        "manualFluid1": fluid,
        "manualLayers1": layers,
    }
    savemat(data_home() / "duke_dme/Subject_01.mat", content)
    data = load("duke_dme")
    (case,) = data
    assert (case.name, case.read().mask.sum(), unit(data)) == ("Subject_01/01", 2, "px")
    assert case.read().boundaries[:, 2].tolist() == [2, 16]
    (rnfl,) = load_named("duke_dme", label="RNFL")
    assert rnfl.read().mask.shape == (20, 4) and np.flatnonzero(rnfl.read().mask[:, 0]).tolist() == [2, 3]


def test_unal_keeps_unlabelled_apart_from_absent(real):
    real("unal")
    covered = coverage(load("unal"))
    assert covered.count().tolist() == [232, 267] and covered.notna().all(axis=1).sum() == 169
    assert (covered > 0).sum().tolist() == [136, 159]
    assert (covered.sum(axis=1) == 0).sum() == 94  # the controls are the only dry scans
