"""A notebook used as in JupyterLab: cells run again, out of order, and with changed parameters."""

import json
import shutil
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from toy_paper.cells import CELLS
from toy_paper.paper import PAPER
from toys import write_discs
from traitlets.config import Config

from octlib.errors import OctlibError
from octlib.owned import files_in
from octlib.workflow import run
from octlib.workflow.tables import read_table


class Notebook:
    def __init__(self, shell, root):
        self.shell = shell
        self.root = root
        self.folder = root / "runs/toy/phantom/quick"

    def run(self, *cells):
        for cell in cells:
            self.shell.run_cell(CELLS.get(cell, cell), store_history=True).raise_error()

    def set(self, **values):
        lines = (f"{name} = {value!r}" for name, value in values.items())
        self.run("\n".join([CELLS["parameters"], *lines]))

    def run_from(self, first):
        self.run(*list(CELLS)[list(CELLS).index(first) :])

    def files(self):
        return {name: (self.folder / name).read_bytes() for name in files_in(self.folder)}

    def record(self, data="phantom", profile="quick"):
        return json.loads((self.root / f"runs/toy/{data}/{profile}/provenance.json").read_text())


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "paper", lambda name: PAPER)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    yield Notebook(InteractiveShell.instance(config=Config(HistoryManager={"enabled": False})), tmp_path)
    InteractiveShell.clear_instance()


def test_rerunning_the_imports_and_the_last_cell_keeps_the_results(notebook):
    notebook.run(*CELLS)
    before = notebook.files()
    notebook.run("imports", "finish")
    after = notebook.files()
    assert after.keys() == before.keys() >= {"cases.csv", "dice.png", "models/wide/model.json"}
    assert after["cases.csv"] == before["cases.csv"]


def test_a_changed_parameter_takes_effect_in_the_cells_that_are_run_again(notebook):
    notebook.run(*CELLS)
    notebook.set(epochs=3)
    notebook.run_from("plan")
    assert read_table(notebook.folder / "histories.csv").epoch.tolist() == [1, 2, 3] * 2
    assert notebook.record()["overrides"] == {"epochs": 3}
    notebook.run("parameters")
    notebook.run_from("plan")
    assert notebook.record()["overrides"] == {}


@pytest.mark.parametrize(
    ("change", "rerun", "message"),
    [
        ({"epochs": 3}, ["train"], "'epochs' is now 3, but `jobs`"),
        ({"epochs": 3}, ["imports", "train"], "'epochs' is now 3, but `jobs`"),
        ({"width": 6}, ["models", "train"], "'width' is now 6, but `jobs`"),
        ({"width": 6}, ["plan", "train"], "'width' is now 6, but `jobs`"),
        ({"epochs": 3}, ["plan", "train", "plot"], "`cases.csv` was made when it was 1"),
        ({"epochs": 3}, ["plan", "train", "score", "verdicts", "finish"], r"`dice\.p.*` was made"),
        ({"profile": "standard"}, ["train"], "'profile' has changed"),
        ({"profile": "standard"}, ["imports", "train"], "'profile' is now 'standard'"),
    ],
)
def test_old_values_are_never_used_silently(notebook, change, rerun, message):
    notebook.run(*CELLS)
    before = notebook.files()
    notebook.set(**change)
    with pytest.raises(OctlibError, match=message):
        notebook.run(*rerun)
    assert notebook.files() == before


def test_a_cell_that_only_sets_a_parameter_counts_and_a_loop_does_not(notebook):
    notebook.run("parameters", "imports", "epochs = 2", "for width in (7, 8): pass")
    assert notebook.shell.ev("cfg.epochs, cfg.width") == (2, 4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"epoch": 3}, "Unknown parameter 'epoch'. Did you mean 'epochs'"),
        ({"epochs": True}, "Parameter 'epochs' is True"),
        ({"out": None}, "Parameter 'out' is None"),
        ({"data": 7}, "Parameter 'data' is 7"),
    ],
)
@pytest.mark.parametrize("earlier", [(), ("parameters", "imports")])
def test_a_bad_parameter_is_named_until_it_is_mended(notebook, earlier, line, message):
    notebook.run(*earlier)
    notebook.set(**line)
    with pytest.raises(OctlibError, match=message):
        notebook.run("imports")
    notebook.run("parameters", "imports")


def test_an_interrupted_rerun_leaves_the_finished_run_whole_and_draws_nothing_old(notebook):
    notebook.run(*CELLS)
    before = notebook.files()
    notebook.shell.reset()  # a new kernel
    notebook.set(epochs=2)
    notebook.run("imports", "data", "models", "plan", "train")
    for cell in ("plot", "finish"):
        with pytest.raises(OctlibError, match="has no table"):
            notebook.run(cell)
    assert notebook.files() == before


def test_a_failure_while_finishing_leaves_the_finished_run_whole(notebook, monkeypatch):
    notebook.run(*CELLS)
    before = notebook.files()
    monkeypatch.setattr(run, "write_json", lambda *_: 1 / 0)
    notebook.set(epochs=2)
    with pytest.raises(ZeroDivisionError):
        notebook.run_from("plan")
    assert notebook.files() == before


def test_a_rerun_keeps_what_the_user_added_or_changed(notebook):
    notebook.run(*CELLS)
    (notebook.folder / "mine.txt").write_text("notes")
    (notebook.folder / "cases.csv").write_text("edited")
    notebook.run("finish")
    files = notebook.files()
    assert (files["mine.txt"], files["kept-1/cases.csv"]) == (b"notes", b"edited")
    assert files["cases.csv"].startswith(b"experiment")


def test_two_studies_of_one_name_keep_their_own_results(notebook):
    for owner, count in [("anna", 12), ("ben", 10), ("anna", 12)]:
        notebook.set(data=str(write_discs(notebook.root / owner / "study", count)))
        notebook.run_from("imports")
    assert [notebook.record(name)["data"][0]["scans"] for name in ("study", "study-2")] == [12, 10]


@pytest.mark.parametrize(
    ("profile", "given", "used"), [("quick", {}, 22), ("standard", {}, 30), ("standard", {"scans": 8}, 18)]
)
def test_only_quick_samples_unasked_and_a_given_test_set_is_never_cut(notebook, capsys, profile, given, used):
    write_discs(notebook.root / "study", 30)
    rows = [f"images/{i}.png,masks/{i}.png,{'test' if i < 10 else 'train'}" for i in range(30)]
    (notebook.root / "study/list.csv").write_text("\n".join(["image,mask,split", *rows]))
    notebook.set(data="study/list.csv", profile=profile, **given)
    notebook.run_from("imports")
    record = notebook.record("study-list", profile)
    assert record["data"][0]["scans"] == used and notebook.shell.ev("len(images.split.test)") == 10
    said = f"samples {used} of the 30 cases"
    assert (said in capsys.readouterr().out) == (said in str(record["notes"])) == (used < 30)


def test_a_class_in_a_cell_may_use_cfg_and_the_cache_may_be_deleted(notebook):
    mine = """
import torch
class Mine(torch.nn.Conv2d):
    def __init__(self):
        super().__init__(1, 1, cfg.width - 3)
"""
    notebook.run("parameters", "imports", "data", "models", mine, "models['mine'] = Mine", "plan", "train")
    shutil.rmtree(notebook.root / "cache")
    notebook.run_from("train")
    assert set(read_table(notebook.folder / "cases.csv").model) == {"narrow", "wide", "mine"}
