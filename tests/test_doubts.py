"""What `check` notices, and what a manifest can say of patients and mask values."""

import time
import tracemalloc
import unicodedata

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from toys import disc_scan, write, write_discs, write_metaimage

from octlib.data.check import check
from octlib.data.load import load
from octlib.data.manifest import read_manifest
from octlib.errors import OctlibError
from octlib.workflow.tables import read_table, write_table

LABELS = np.ones((32, 32), np.uint8)
LABELS[4:8, 4:8] = 3
LABELS[12:16, 4:8] = 4
LABELS[20:24, 4:8] = 5


def with_column(root, heading, cells):
    """A manifest of discs, with this third column."""
    write_discs(root, len(cells))
    rows = [f'images/{i}.png,masks/{i}.png,"{cell}"' for i, cell in enumerate(cells)]
    (root / "list.csv").write_bytes("\n".join([f"image,mask,{heading}", *rows]).encode())
    return str(root / "list.csv")


def only_problem(data, loose=False):
    (problem,) = check(str(data), loose).problems()
    return problem


@pytest.mark.parametrize(
    "heading",
    ["MRN", "Patient No", "participant_id", "patient-id", "patient_name", "patients", "Subj. #", "PatID"],
)
def test_a_patient_column_is_not_ignored(tmp_path, heading):
    with pytest.raises(OctlibError, match=f"'{heading}' but none named 'group'"):
        load(with_column(tmp_path, heading, ["p0", "p0", "p1", "p1"]))


@pytest.mark.parametrize("heading", ["Proband", "patient_age", "hospital"])
def test_an_unknown_column_whose_values_repeat_is_a_doubt(tmp_path, heading):
    assert f"values of '{heading}' repeat" in only_problem(with_column(tmp_path, heading, [1, 1, 2]))
    assert check(with_column(tmp_path, heading, [1, 2, 3])).problems() == []


@pytest.mark.parametrize("name", ["caf\u00e9", "M\u00fcller", "Nguy\u1ec5n"])
def test_an_accent_spelt_two_ways_is_one_group(tmp_path, name):
    data = load(with_column(tmp_path, "group", [name, unicodedata.normalize("NFD", name), "other"]))
    assert [case.group for case in data] == [name, name, "other"]


def test_a_single_group(tmp_path):
    assert "single group, 'p1'" in only_problem(with_column(tmp_path, "group", ["p1", "P1", "p1"]))


@pytest.mark.parametrize("pair", [("glaucoma", "gluacoma"), ("dry AMD", "dry-AMD"), ("oedema", "edema")])
def test_diagnoses_that_differ_only_in_spelling(tmp_path, pair):
    others = ["normal", "abnormal", "pdr", "npdr", "stage 1", "stage 2", "wet AMD", "her2+", "her2"]
    problem = only_problem(with_column(tmp_path, "diagnosis", [*pair, *others]))
    assert "only in spelling" in problem and all(name.lower() in problem for name in pair)


@pytest.mark.parametrize(
    ("changed", "change", "doubt"),
    [
        ([0, 1, 2], lambda mask: 0 * mask, "All masks are empty"),
        ([0, 1, 2], lambda mask: 0 * mask + 255, "full, with no background, in 0, 1, 2"),
        ([1], lambda mask: 255 - mask, "looks inverted in 1:"),
    ],
)
def test_empty_full_and_inverted_masks(tmp_path, changed, change, doubt):
    write_discs(tmp_path, 3)
    for index in changed:
        write(tmp_path / f"masks/{index}.png", change(disc_scan(index).mask * 255))
    assert doubt in only_problem(tmp_path)


def test_linked_folders_are_followed_once(tmp_path):
    write_discs(tmp_path / "elsewhere", 2)
    study = tmp_path / "study"
    for name in ("images", "masks"):
        (study / name).mkdir(parents=True)
        for link in ("anna", "ben"):
            (study / name / link).symlink_to(tmp_path / "elsewhere" / name)
    assert [case.name for case in load(str(study))] == ["anna/0", "anna/1"]
    assert check(str(study)).summary["skipped"].startswith("2:")


@pytest.mark.parametrize("target", [".", "..", "loop"])
def test_a_link_loop_is_one_problem(tmp_path, target):
    (write_discs(tmp_path, 3) / "images/loop").symlink_to(target)
    assert "images/loop is a link that leads round in a loop" in only_problem(tmp_path)
    assert check(str(tmp_path)).summary["cases"] == "3, in 3 groups"


def test_a_very_deep_folder_is_one_problem(tmp_path):
    deep = write_discs(tmp_path, 3).joinpath("images", *["d"] * 64)
    for name in "ab":
        (deep / name).mkdir(parents=True)
    assert "images/d holds folders over 64 deep" in only_problem(tmp_path)


def test_skipped_files_are_counted(tmp_path):
    write_discs(tmp_path, 2)
    (tmp_path / "images/notes.txt").write_text("notes")
    assert check(str(tmp_path)).summary["skipped"] == "1: .txt (1)" and check(str(tmp_path)).problems() == []
    for name in ("a.fda", "b.xml", ".DS_Store"):
        (tmp_path / "images" / name).write_text("<cut")
    assert "a.fda" in only_problem(tmp_path) and check(str(tmp_path)).summary["skipped"].startswith("3:")
    write_metaimage(tmp_path / "images/c.mhd", np.zeros((2, 8, 8), np.uint8))
    assert check(str(tmp_path / "images"), loose_scans=True).summary["skipped"].startswith("3:")


def test_a_slice_in_another_format_is_counted(tmp_path):
    write_discs(tmp_path, 2)
    (tmp_path / "images/2.webp").write_text("a slice")
    (tmp_path / "list.csv").write_text("image\nimages\nmasks\n")
    assert "2.webp" in only_problem(tmp_path / "list.csv")


def with_values(root, cells, masks):
    path = with_column(root, "values", cells)
    for index, mask in enumerate(masks):
        write(root / f"masks/{index}.png", mask)
    return load(path)


def test_mask_values_are_named_merged_and_dropped(tmp_path):
    data = with_values(tmp_path, ["1=background, 4=SRF, 3=IRF; 5 = irf", ""], [LABELS, LABELS])
    assert data.classes == ("SRF", "IRF")
    assert all(np.array_equal(case.read().mask, np.uint8([0, 0, 0, 2, 1, 2])[LABELS]) for case in data)


def test_each_row_may_have_its_own_values(tmp_path):
    lesion = (LABELS == 3).astype(np.uint8)
    masks = [np.uint8([[0, 0, 0], [255, 0, 0]])[lesion], 255 - 255 * lesion, 7 * lesion]
    data = with_values(tmp_path, ["#FF0000=IRF", "255=background, 0=IRF", "label_7=IRF"], masks)
    assert data.classes == ("IRF",) and all(np.array_equal(case.read().mask, lesion) for case in data)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["3=IRF, 4=SRF"], "0.png has label_1, label_5, which its 'values' cell does not name"),
        (["3:IRF"], "line 2: '3:IRF' does not name a mask value"),
        (["3=IRF, 3=SRF"], "a second time"),
        (["3=background"], "names no class"),
        (["3=IRF", "4=IRF", ""], "cells that differ, and empty ones"),
    ],
)
def test_bad_values_get_their_cause(tmp_path, cells, cause):
    with pytest.raises(OctlibError, match=cause):
        with_values(tmp_path, cells, [LABELS])["0"].read()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["XFD1048576"], "stray cell at XFD1048576"),
        (["XFD3"], "stray cell at XFD3"),
        ([f"NAA{row}" for row in range(3, 900)], "spans over"),
    ],
)
def test_a_workbook_that_spans_a_vast_sheet_is_refused_quickly(tmp_path, cells, cause):
    book = Workbook()
    book.active.append(["image"])
    book.active.append(["a.png"])
    for cell in cells:
        book.active[cell] = "x" if len(cells) == 1 else None
        book.active[cell].number_format = "0"
    book.save(tmp_path / "list.xlsx")
    started = time.process_time()
    with pytest.raises(OctlibError, match=cause):
        read_manifest(tmp_path / "list.xlsx")
    assert time.process_time() - started < 5


def test_a_stray_cell_takes_little_memory(tmp_path):
    book = Workbook()
    book.active.append(["image"])
    book.active["XFD50000"] = "x"
    book.save(tmp_path / "list.xlsx")
    tracemalloc.start()
    try:
        with pytest.raises(OctlibError, match="stray cell"):
            read_manifest(tmp_path / "list.xlsx")
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a\rb", "a\r=1+1", "a\r\nb\rc"])
def test_a_carriage_return_stays_in_its_cell(tmp_path, name):
    table = pd.DataFrame({"case": [name, "007"], "area": [0.5, np.nan], "count": [1, 2]})
    write_table(table, tmp_path / "table.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.csv"), table)
    assert load(with_column(tmp_path, "case", [name])).cases[0].name == name


def test_a_file_named_like_a_number_stays_text(tmp_path):
    table = pd.DataFrame({"file": ["007", "1e3"], "flag": ["", ""]})
    write_table(table, str(tmp_path / "table.csv"))
    pd.testing.assert_frame_equal(read_table(str(tmp_path / "table.csv")), table)
