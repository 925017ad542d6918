import shutil

import numpy as np
import pytest
from openpyxl import Workbook
from toys import disc_scan, discs, write, write_discs

from octlib.data.check import check
from octlib.data.load import load
from octlib.data.splits import cross_validation, holdout
from octlib.errors import OctlibError
from octlib.workflow import runner


def listed(root, rows):
    (root / "list.csv").write_text("\n".join(["image,mask,group,split", *rows]))
    return str(root / "list.csv")


def test_every_problem_is_listed_at_once_and_stops_a_run(tmp_path):
    write_discs(tmp_path, 9)
    (tmp_path / "images/0.png").unlink()
    (tmp_path / "images/1.png").write_text("not a picture")
    write(tmp_path / "masks/2.png", disc_scan(2, 40).mask * 255)
    write(tmp_path / "masks/3.png", disc_scan(3).mask * 9)
    write(tmp_path / "images/4.png", disc_scan(5).pixels.astype(np.uint16) * 257)
    rows = [
        f"images/{i}.png,masks/{i}.png,p{min(i, 7)},{'test' if i in (4, 8) else 'train'}" for i in range(9)
    ]
    path = listed(tmp_path, [*rows, "images/9.png,masks/9.png,p9,maybe"])
    problems = check(path).problems()
    causes = ["0.png does not exist", "1.png cannot be read", "2.png is 40x40", "label_9 occurs only in 3"]
    causes += [
        "'4' and '5' hold the same image, on two sides",
        "Group 'p7' is in test and train",
        "line 11: split",
    ]
    assert len(problems) == len(causes) and all(any(cause in text for text in problems) for cause in causes)
    with pytest.raises(OctlibError, match=r"(?s)does not exist.*Group 'p7'"):
        runner.run(["lwbna"], "quick", path, {}, tmp_path / "runs", publish=False)
    assert not (tmp_path / "runs").exists()


def test_a_summary_and_a_copy_that_is_only_a_doubt(tmp_path):
    write_discs(tmp_path, 4)
    assert check(str(tmp_path)).problems() == []
    shutil.copy(tmp_path / "images/0.png", tmp_path / "images/1.png")
    found = check(str(tmp_path))
    assert not found.errors and len(found.doubts) == 1
    assert list(found.summary.values())[:4] == [
        "4, in 4 groups",
        "32 x 32 (4)",
        "unknown (4)",
        "foreground (4)",
    ]
    assert check(str(tmp_path / "images"), loose_scans=True).summary["classes"] == "none"


def test_a_path_and_the_phantom_can_be_checked(tmp_path, monkeypatch):
    assert check(write_discs(tmp_path, 2)).summary["cases"] == "2, in 2 groups"
    monkeypatch.setattr("octlib.data.phantoms.octa.octa_phantom", lambda _: discs(4))
    assert check("phantom").problems() == []


def test_loose_scans_may_share_a_name_or_be_one_file(tmp_path):
    write(tmp_path / "a.png", disc_scan(0).pixels)
    write(tmp_path / "a.tif", disc_scan(1, 40).pixels)
    assert check(tmp_path, loose_scans=True).problems() == []
    found = check(tmp_path / "a.tif", loose_scans=True)
    assert found.problems() == [] and found.summary["sizes"] == "40 x 40 (1)"


def test_a_given_split_is_kept(tmp_path):
    rows = [f"images/{i}.png,masks/{i}.png,p{i},{'Test' if i < 3 else 'training'}" for i in range(8)]
    data = load(listed(write_discs(tmp_path, 8), rows))
    for split in [holdout(data, 0.2, 0.4), *cross_validation(data, 5, {}, 0.2)]:
        assert [case.name for case in split.test] == ["0", "1", "2"] and len(split.validation) == 1


def test_a_workbook_reads_as_excel_shows_it(tmp_path):
    book = Workbook()
    book.active.append(["Notes about the study"])
    sheet = book.create_sheet()
    for row in [["My scans"], [], ["Image", "Mask", "Group", "Spacing"]]:
        sheet.append(row)
    for index in (0, 1):
        sheet.append([f"images\\{index}.png", f"masks\\{index}.png", 7, 0.01])
    sheet["C4"].number_format = "000"
    book.save(write_discs(tmp_path, 2) / "list.XLSX")
    data = load(str(tmp_path / "list.XLSX"))
    assert [case.group for case in data] == ["007", "7"] and data["1"].read().spacing_mm == (0.01, 0.01)
