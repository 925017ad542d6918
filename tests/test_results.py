import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from octlib.errors import OctlibError
from octlib.files import atomic, write_json
from octlib.owned import files_in, replacing
from octlib.workflow.redraw import redraw
from octlib.workflow.results import NAME_KEY, publish
from octlib.workflow.tables import read_table, write_table

RELEASED = Path(__file__).parent / "released/results-1"


def finished(folder, **changes):
    write_table(pd.DataFrame({"case": ["anna/od", "ben/od"], "group": ["anna", "ben"]}), folder / "cases.csv")
    write_table(pd.DataFrame({"case": ["ben/od"], "dice": [0.123456]}), folder / "areas.csv")
    for name in ("sample-real.png", "sample-drawn.png", "notebook.ipynb"):
        (folder / name).write_text(name)
    files = dict.fromkeys(["cases.csv", "areas.csv", "sample-drawn.png"], "public") | {
        "sample-real.png": "private"
    }
    write_json(folder / "provenance.json", {"complete": True, "files": files} | changes)
    return folder


def test_names_stay_text_in_pandas_and_in_a_spreadsheet(tmp_path):
    names = ["007", "7", "=1+1", "-x", "@a", "'quoted", "NA", "1e5", "a,b\nc", "<script>"]
    write_table(pd.DataFrame({"case": names, "value": -1.5}), tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"case": names, "value": [-1.5] * len(names)}
    assert not pd.read_csv(tmp_path / "t.csv").case.str.startswith(tuple("=+-@")).any()


def test_pictures_of_real_scans_notebooks_and_unfinished_runs_are_not_published(tmp_path):
    with pytest.raises(OctlibError, match="did not finish"):
        publish(finished(tmp_path / "run", complete=False), tmp_path / "figures")
    publish(finished(tmp_path / "run"), tmp_path / "figures")
    assert files_in(tmp_path / "figures") == ["areas.csv", "cases.csv", "provenance.json", "sample-drawn.png"]


def test_a_users_names_and_paths_are_not_published_and_the_key_stays_with_the_run(tmp_path):
    path = {"pretrain_data": str(tmp_path / "anna/first")}
    publish(
        finished(tmp_path / "run", overrides=path, parameters=path), tmp_path / "figures", neutral_names=True
    )
    everything = "".join(file.read_text() for file in (tmp_path / "figures").iterdir())
    assert not any(word in everything for word in ("anna", "ben", str(tmp_path)))
    key = read_table(tmp_path / "run" / NAME_KEY).set_index("published").yours
    areas = read_table(tmp_path / "figures/areas.csv")
    assert (key[areas.case[0]], areas.dice[0]) == ("ben/od", 0.123456)
    assert key[read_table(tmp_path / "figures/cases.csv").group].tolist() == ["anna", "ben"]


def test_replacing_a_folder_removes_only_what_octlib_wrote_and_nobody_changed(tmp_path):
    with replacing(tmp_path / "out") as draft:
        for name in ("stale", "edited", "edited and stale"):
            (draft / name).write_text("first")
    for name in ("edited", "edited and stale", "added"):
        (tmp_path / "out" / name).write_text("mine")
    with replacing(tmp_path / "out") as draft:
        (draft / "edited").write_text("second")
    found = {name: (tmp_path / "out" / name).read_text() for name in files_in(tmp_path / "out")}
    assert found == {
        "edited": "second",
        **dict.fromkeys(["kept-1/edited", "edited and stale", "added"], "mine"),
    }


@pytest.mark.parametrize("record", [{}, {"source": "phantom"}, {"complete": False}])
def test_a_redrawn_copy_does_not_replace_a_run(tmp_path, record):
    folder = shutil.copytree(RELEASED, tmp_path / "runs") / "patches/phantom/quick"
    write_json(folder / "provenance.json", json.loads((folder / "provenance.json").read_text()) | record)
    if record:
        shutil.rmtree(folder / "models")
    before = files_in(folder)
    with pytest.raises(OctlibError, match="holds a run"):
        redraw(RELEASED, tmp_path / "runs")
    assert files_in(folder) == before


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_heading_made_from_a_users_text_is_no_formula(tmp_path):
    write_table(pd.DataFrame({"=1+1 IRF": [0.5]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().startswith("'=1+1")
    assert list(read_table(tmp_path / "t.csv")) == ["=1+1 IRF"]
