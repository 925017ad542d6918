import json
import signal
import subprocess
import sys

import nbformat
import psutil
import pytest
import torch
from nbformat.v4 import new_code_cell, new_notebook
from toys import disc_scan, write, write_discs

from octlib.declaration import papers
from octlib.errors import OctlibError
from octlib.papers.lwbna.settings import LwbnaSettings
from octlib.workflow.execute import Execution
from octlib.workflow.runner import run, suited_to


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


def test_the_paper_profile_stops_without_a_gpu(tmp_path, monkeypatch):
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        pytest.skip("needs a machine without a GPU")
    monkeypatch.delenv("OCTLIB_DEVICE")
    with pytest.raises(OctlibError, match="OCTLIB_DEVICE=cpu"):
        run(["lwbna"], "paper", "phantom", {}, tmp_path / "runs", publish=False)
    assert not (tmp_path / "runs").exists()


def test_values_that_papermill_leaves_as_text_are_typed():
    names = {
        "imagenet": "false",
        "rate": "1e-3",
        "training_sizes": "[10, 20]",
        "ablation_steps": 4,
    }
    cfg = LwbnaSettings.checked("paper", names)
    assert (cfg.imagenet, cfg.rate, cfg.training_sizes, cfg.ablation_steps, cfg.epochs) == (
        False,
        1e-3,
        (10, 20),
        (4,),
        500,
    )
    assert set(cfg.departures().index) == names.keys()


def test_this_interpreter_runs_whatever_kernels_are_registered(tmp_path, monkeypatch, capsys):
    kernel = tmp_path / "jupyter/kernels/python3/kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text(json.dumps({"argv": ["false"], "display_name": "Broken", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    source = notebook(
        tmp_path / "in.ipynb", "import sys; print(sys.executable, x); print('\\rNote: a sample')"
    )
    Execution(source, tmp_path, {"x": "007"}).run()
    assert f"{sys.executable} 007" in nbformat.read(tmp_path / "notebook.ipynb", 4).cells[-1].outputs[0].text
    assert "in: a sample" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cell", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "kernel stopped")]
)
def test_a_failing_cell_gives_its_error_and_leaves_the_notebook(tmp_path, cell, cause):
    with pytest.raises(OctlibError, match=cause):
        Execution(notebook(tmp_path / "in.ipynb", "print(6 * 7)", cell), tmp_path, {}).run()
    outputs = [o for c in nbformat.read(tmp_path / "unfinished.ipynb", 4).cells for o in c.get("outputs", [])]
    assert outputs[0].text == "42\n"


def test_a_notebook_without_a_parameters_cell_is_refused(tmp_path):
    with pytest.raises(OctlibError, match="tagged 'parameters'"):
        Execution(notebook(tmp_path / "in.ipynb", tag="other"), tmp_path, {"x": 2})


def test_without_names_only_the_notebooks_that_accept_the_data_run(tmp_path):
    every = list(papers())
    assert suited_to(str(write_discs(tmp_path / "a", 2)), every) == ["lwbna", "swin_unetr", "patches"]
    for index in range(6):
        write(tmp_path / f"b/volumes/{index % 2}/p{index}/1.png", disc_scan(index).pixels)
    assert suited_to(str(tmp_path / "b"), every) == ["vlfat"]

    write(tmp_path / "a/masks/0.png", disc_scan(0).mask * 2)
    assert suited_to(str(tmp_path / "a"), every) == ["swin_unetr", "patches"]
    with pytest.raises(OctlibError, match=r"lwbna cannot use .* masks of one class"):
        suited_to(str(tmp_path / "a"), ["lwbna", "patches"], named=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_a_failure_stops_no_other_notebook_and_an_interrupt_stops_them_all(tmp_path):
    notebook(tmp_path / "lwbna.ipynb", "1 / 0")
    notebook(
        tmp_path / "vlfat.ipynb",
        "import time; time.sleep(3); print('\\rNote: on', flush=True); time.sleep(99)",
    )
    words = [sys.executable, "-u", "-m", "octlib", "run", "lwbna.ipynb", "vlfat.ipynb"]
    with subprocess.Popen(
        words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stdout if line.startswith("vlfat: on"))
        kernels = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=30)[1]
    assert process.returncode == 1 and kernels and not any(kernel.is_running() for kernel in kernels)
    assert "ZeroDivisionError" in errors and "vlfat: Interrupted" in errors and "Traceback" not in errors
