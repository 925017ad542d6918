import csv

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toys import disc_scan, write, write_discs

from octlib.data.load import data_name, load
from octlib.data.manifest import read_manifest
from octlib.errors import OctlibError
from octlib.papers.lwbna.datasets import accepts

CLEAN = "image,mask,group,spacing\nimages/0.png,masks/0.png,007,0.01\nimages/1.png,masks/1.png,7,0.01\n"


def manifest(folder, text):
    (folder / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "list.csv"


def test_a_manifest(tmp_path):
    data = load(str(manifest(write_discs(tmp_path, 2), CLEAN)))
    assert [(case.name, case.group) for case in data] == [("0", "007"), ("1", "7")]
    scan = data["1"].read()
    assert scan.spacing_mm == (0.01, 0.01) and np.array_equal(scan.mask, disc_scan(1).mask)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("0.01", "0,01"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("image,mask,group,spacing", "Image,MASK,Group,Spacing"),
        "My scans, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("0.01", "0.01 x 0.01 mm"),
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    assert read_manifest(manifest(tmp_path, text)) == read_manifest(manifest(tmp_path, CLEAN))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab07 ,;\"'=\u00e9<", min_size=1).map(str.strip).filter(bool), st.sampled_from(",;\t"))
def test_any_name_survives(tmp_path, name, separator):
    with (tmp_path / "list.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["case", "image", "group"], [name, "a.png", name]])
    (entry,) = read_manifest(tmp_path / "list.csv")
    assert entry.case == entry.group == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("image,", "file,"), "no column named 'image'"),
        (CLEAN.replace("group", "patient"), "'patient' but none named 'group'"),
        (CLEAN.replace("mask,", "masks,"), "'masks' but none named 'mask'"),
        (CLEAN.replace("0.01", "9.4"), "line 2: spacing '9.4'"),
        (CLEAN.replace("0.01", "unknown"), "line 2: spacing 'unknown'"),
        (CLEAN.replace("0.01", "3.9 x unknown"), "line 2: spacing '3.9 x unknown'"),
        (CLEAN.replace("0.01", "0,01"), "line 2 has more cells"),
        (CLEAN.replace("007", ""), "line 2 has no group"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        ("image,mask\n", "no rows"),
        (CLEAN.replace("images/1", "images/0"), "both case '0'"),
        (CLEAN.replace("masks/1", "masks/9"), "9.png does not exist"),
    ],
)
def test_a_bad_manifest_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(OctlibError, match=cause):
        load(str(manifest(write_discs(tmp_path, 2), text)))


def test_a_cropped_b_scan_may_have_a_row_size_alone(tmp_path):
    data = load(manifest(write_discs(tmp_path, 2), CLEAN.replace("0.01", "0.0039 x unknown")))
    assert data["0"].read().spacing_mm == pytest.approx((0.0039, np.nan), nan_ok=True)


def test_a_folder_with_litter_other_cases_and_subfolders(tmp_path):
    write_discs(tmp_path, 11)
    write(tmp_path / "images/anna/OD.TIF", disc_scan(20).pixels)
    write(tmp_path / "masks/Anna/od_mask.png", disc_scan(20).mask * 255)
    for litter in (".DS_Store", "Thumbs.db", "._0.png", "__MACOSX/0.png"):
        (tmp_path / "images" / litter).parent.mkdir(exist_ok=True)
        (tmp_path / "images" / litter).write_text("litter")
    (tmp_path / "masks").rename(tmp_path / "Masks")
    data = load(str(tmp_path))
    assert [case.name for case in data] == [*map(str, range(11)), "anna/OD"]
    assert data["anna/OD"].group == "anna" and data["0"].read().spacing_mm is None


def test_unpaired_misfit_and_mixed_masks_are_refused(tmp_path):
    write_discs(tmp_path, 3)
    write(tmp_path / "masks/1.png", disc_scan(1).mask)
    assert load(str(tmp_path)).classes == ("foreground",) and load(str(tmp_path))["1"].read().mask.max() == 1
    write(tmp_path / "masks/1.png", disc_scan(1).mask * 127)
    with pytest.raises(OctlibError, match=r"one class.*label_127 \(as in '1'\)"):
        accepts(load(str(tmp_path)))
    write(tmp_path / "masks/1.png", disc_scan(1, 40).mask * 255)
    with pytest.raises(OctlibError, match=r"1.png is 40x40, but its image .* is 32x32"):
        load(str(tmp_path))["1"].read()
    (tmp_path / "masks/1.png").unlink()
    with pytest.raises(OctlibError, match=r"no mask of the same name: .*1.png"):
        load(str(tmp_path))


def test_an_empty_class_cell_means_not_labelled(tmp_path):
    text = "image,mask_a,mask_b\nimages/0.png,masks/0.png,\nimages/1.png,,masks/1.png\n"
    data = load(str(manifest(write_discs(tmp_path, 2), text)))
    assert [(case.labelled, case.read().mask.max()) for case in data] == [(("a",), 1), (("b",), 2)]


def test_own_data_is_never_filed_as_a_public_set(tmp_path):
    assert data_name(str(tmp_path / "socta")) == "own-socta"
    with pytest.raises(OctlibError, match="Did you mean 'socta'"):
        load("sokta")


def test_like_named_files_in_two_folders_and_a_group_in_two_spellings(tmp_path):
    entries = read_manifest(manifest(tmp_path, f"image,group\n{tmp_path}/all/a/od.png,P1\nall/b/od.png,p1\n"))
    assert [(entry.case, entry.group) for entry in entries] == [("a/od", "P1"), ("b/od", "P1")]
