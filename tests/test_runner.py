import json
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from toys import disc_scan, write, write_discs

from octlib.errors import OctlibError
from octlib.workflow.execute import execute
from octlib.workflow.runner import suited_to
from octlib.workflow.settings import LwbnaSettings


def octlib(*words, cwd):
    return subprocess.run([sys.executable, "-m", "octlib", *words], cwd=cwd, capture_output=True, text=True)


def notebook(path, *sources, tag="parameters"):
    cells = [new_code_cell("x = 1", metadata={"tags": [tag]}), *map(new_code_cell, sources)]
    spec = {"name": "not-installed", "display_name": "Gone", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": spec}), path)
    return path


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run lwbna -p epocs 3", "Did you mean 'epochs'?"),
        ("run lwbna -p epochs -3", "Parameter 'epochs' is '-3'"),
        ("run lwbna -p epochs", "a name and a value"),
        ("run lwnba", "Did you mean 'lwbna'?"),
        ("run lwbna --profile standart", "Did you mean 'standard'?"),
        ("run lwbna --data socta", "octlib fetch socta"),
        ("run lwbna --data no/such.csv", "does not exist"),
        ("run lwbna --publsh", "Unknown option"),
    ],
)
def test_mistakes_are_caught_before_any_work(tmp_path, words, message):
    result = octlib(*words.split(), cwd=tmp_path)
    assert result.returncode != 0 and message in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "runs").exists()


def test_values_that_papermill_leaves_as_text_are_typed():
    names = {
        "profile": "paper",
        "imagenet": "false",
        "rate": "1e-3",
        "training_sizes": "[10, 20]",
        "ablation_steps": 4,
    }
    cfg = LwbnaSettings.from_notebook(names | {"epochs": None})
    assert (cfg.imagenet, cfg.rate, cfg.training_sizes, cfg.ablation_steps, cfg.epochs) == (
        False,
        1e-3,
        (10, 20),
        (4,),
        500,
    )
    assert set(cfg.departures().parameter) == names.keys() - {"profile"}


def test_this_interpreter_runs_whatever_kernels_are_registered(tmp_path, monkeypatch, capsys):
    kernel = tmp_path / "jupyter/kernels/python3/kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text(json.dumps({"argv": ["false"], "display_name": "Broken", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    source = notebook(tmp_path / "in.ipynb", "import sys; print(sys.executable, x); print('\\r1:00 left')")
    execute(source, tmp_path / "out.ipynb", {"x": "007"})
    assert f"{sys.executable} 007" in nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs[0].text
    assert "1:00 left" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cell", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "kernel stopped")]
)
def test_a_failing_cell_gives_its_error_and_leaves_the_notebook(tmp_path, cell, cause):
    with pytest.raises(OctlibError, match=cause):
        execute(notebook(tmp_path / "in.ipynb", "print(6 * 7)", cell), tmp_path / "out.ipynb", {})
    outputs = [o for c in nbformat.read(tmp_path / "out.ipynb", 4).cells for o in c.get("outputs", [])]
    assert outputs[0].text == "42\n"


def test_a_notebook_without_a_parameters_cell_is_refused(tmp_path):
    with pytest.raises(OctlibError, match="tagged 'parameters'"):
        execute(notebook(tmp_path / "in.ipynb", tag="other"), tmp_path / "out.ipynb", {"x": 2})


def test_without_names_only_the_notebooks_that_suit_the_data_run(tmp_path):
    assert suited_to(str(write_discs(tmp_path / "a", 2))) == ["lwbna", "swin_unetr", "patches"]
    write(tmp_path / "b/volumes/amd/anna/1.png", disc_scan(0).pixels)
    assert suited_to(str(tmp_path / "b")) == ["vlfat"] and len(suited_to("unal")) == 4
