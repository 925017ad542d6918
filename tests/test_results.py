from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from toys import discs

from octlib.errors import OctlibError
from octlib.files import atomic
from octlib.viz.outlines import picture
from octlib.viz.scans import gallery
from octlib.workflow.results import Results, publish
from octlib.workflow.tables import read_table, write_table


def started(out):
    results = Results(out, "lwbna", "socta", "quick")
    results.begin({})
    return results


def test_names_stay_text_in_pandas_and_in_a_spreadsheet(tmp_path):
    names = ["007", "7", "=1+1", "-x", "@a", "'quoted", "NA", "1e5", "a,b\nc", "<script>"]
    write_table(pd.DataFrame({"case": names, "value": -1.5}), tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"case": names, "value": [-1.5] * len(names)}
    assert not pd.read_csv(tmp_path / "t.csv").case.str.startswith(tuple("=+-@")).any()


def test_pictures_of_real_scans_models_and_notebooks_are_not_published(tmp_path):
    results, tiles = started(tmp_path / "runs"), [("$a$", picture(np.eye(8)))]
    results.save("cases", pd.DataFrame({"x": [1]}))
    results.sample("real", gallery(tiles, 1), discs(1))
    results.sample("drawn", gallery(tiles, 1), replace(discs(1), synthetic=True))
    (results.folder / "notebook.ipynb").write_text("{}")
    with pytest.raises(OctlibError, match="did not finish"):
        publish(results.folder, tmp_path / "figures")
    results.finish({})
    publish(results.folder, tmp_path / "figures")
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        "cases.csv",
        "sample-drawn.png",
        "provenance.json",
    }


def test_a_finished_rerun_removes_only_its_own_stale_files(tmp_path):
    first = started(tmp_path)
    first.save("old", pd.DataFrame({"x": [1]}))
    first.finish({})
    (first.folder / "mine.csv").write_text("x")
    started(tmp_path)  # a run that fails
    assert (first.folder / "old.csv").exists()
    started(tmp_path).finish({})
    assert {path.name for path in first.folder.iterdir()} == {"mine.csv", "provenance.json"}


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
