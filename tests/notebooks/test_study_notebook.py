"""The study notebook, and the pages that lead to it, followed literally."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from octlib.data.phantoms.macula import volume_phantom
from octlib.workflow import runner
from octlib.workflow.redraw import outdated
from octlib.workflow.tables import read_table

DOCS = runner.FIGURES.parent / "docs"


@pytest.fixture(autouse=True)
def in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorial_runs():
    script = "\n".join(blocks("library.md", "python"))
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "starting model" in said and "phantom model" in said
    assert len(read_table("predictions/measurements.csv")) == 96


def test_the_guide_ends_in_the_group_figure_and_the_agreement_figure(real):
    source = real("fazid")
    index = pd.read_csv(source / "index.csv").iloc[::10]
    for folder, column in {"scans": "image", "tracings": "mask"}.items():
        Path(folder).mkdir()
        for case, path in zip(index.case, index[column], strict=True):
            shutil.copy(source / path, f"{folder}/{case}.png")
    header = blocks("your-scans.md", "csv")[0].splitlines()[0]
    rows = (
        f"scans/{row.case}.png,{row.case},{row.diagnosis},0.0143,tracings/{row.case}.png"
        for row in index.itertuples()
    )
    Path("study.csv").write_text("\n".join([header, *rows]))

    for command in "".join(blocks("your-scans.md", "sh")).splitlines():
        sooner = ["--minutes", "0.1"] * command.startswith("octlib train")
        subprocess.run([sys.executable, "-m", *shlex.split(command), *sooner], check=True)
    (folder,) = Path("runs/study").glob("*/quick")
    for name in re.findall(r"`(\S+\.(?:png|md))`|`(differences.csv)`", (DOCS / "your-scans.md").read_text()):
        assert (folder / "".join(name)).stat().st_size > 100
    assert read_table(folder / "dice.csv").estimate[0] > 0.85
    assert set(read_table(folder / "differences.csv").diagnosis) == {"diabetic", "myopic"}
    assert "trained on" in (folder / "methods.md").read_text() and outdated("runs") == []


def test_a_plain_folder_of_volumes_with_neither_tracings_nor_diagnoses():
    Path("cubes").mkdir()
    for case in volume_phantom(1, (7, 160, 128)).cases[:2]:
        np.save(f"cubes/{case.name}.npy", case.read().pixels)
    runner.run(
        ["study"],
        "quick",
        "cubes",
        {"model": "lesions", "spacing_mm": "0.86x0.0125x0.047"},
        Path("runs"),
        False,
    )
    folder = Path("runs/study/cubes/quick")
    assert [path.name for path in folder.glob("*.png")] == ["sample-review.png"]
    values = read_table(folder / "values.csv")
    assert values.groupby("measure").size().to_dict() == {"thickness_um": 2, "volume_mm3": 8}
    assert "Holm" not in (folder / "methods.md").read_text()
