"""The shape of the package: one home for each paper, and a small top level."""

import ast
import os
import re
import shutil
import subprocess
import symtable
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from toy_paper.cells import CELLS

import octlib
from octlib.declaration import caption, paper, papers
from octlib.workflow.runner import NOTEBOOK_FOLDER

PACKAGE = Path(octlib.__file__).parent


def python(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, **options)


def test_a_fifth_paper_is_one_folder_and_one_notebook(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "octlib")
    (tmp_path / "octlib/papers/toy").mkdir()
    shutil.copy(Path(__file__).with_name("toy_paper") / "paper.py", tmp_path / "octlib/papers/toy")
    (tmp_path / "octlib/notebooks").mkdir()
    cells = [new_code_cell(source, metadata={"tags": [tag]}) for tag, source in CELLS.items()]
    cells.insert(2, new_code_cell("%load_ext autoreload\n%matplotlib inline\n%time 1 + 1"))
    nbformat.write(new_notebook(cells=cells), tmp_path / "octlib/notebooks/toy.ipynb")

    said = ""
    for command in ("run toy --dry-run", "run toy -p epochs 2", "report runs --out site"):
        done = python(
            "-m", "octlib", *command.split(), cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path)}
        )
        assert done.returncode == 0, done.stderr
        assert (tmp_path / "runs").exists() == (tmp_path / "cache").exists() == ("dry" not in command)
        said += done.stdout
    assert "toy, quick: 2 trainings" in said and "toy: The device is cpu" in said
    assert "Wide beats narrow" in (tmp_path / "site/index.html").read_text()
    assert "Figure 1: toys" in (tmp_path / "site/toy/phantom/quick/index.html").read_text()


def test_the_shared_layers_name_no_paper():
    named = re.compile('lwbna|swin|vlfat|segnet|vivit|unet3|"patches"', re.IGNORECASE)
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] not in ("papers", "bench"):
            assert not named.search(path.read_text(encoding="utf-8")), path


def test_the_library_has_one_assignment_a_line_and_no_mocks():
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert "unittest" not in text, path
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):
                assert not isinstance(node.value, ast.Tuple), (path, node.lineno)


def test_the_top_level_and_the_declarations_import_only_what_they_need():
    script = """
import sys, octlib
assert "numpy" not in sys.modules
from octlib.declaration import papers
import octlib.workflow.redraw, octlib.report.site
assert len(papers()) >= 4 and not {"torch", "seaborn"} & set(sys.modules)
"""
    assert python("-c", script).stderr == ""


def test_the_study_notebook_has_each_parameter_and_plot():
    cells = nbformat.read(NOTEBOOK_FOLDER / "study.ipynb", 4).cells
    parameters, *rest = (cell.source for cell in cells if cell.cell_type == "code")
    study = paper("study")
    assert set(re.findall(r"^(\w+) =", parameters, re.MULTILINE)) == {
        "profile",
        "data",
        "out",
        *study.settings.model_fields,
    }
    assert set(re.findall(r'run\.plot\("(.+?)"', "\n".join(rest))) == {
        plot.name for plot in study.plots if plot.draw
    }
    assert all(caption("study", plot.name) for plot in study.plots)


def test_the_top_level_names(tmp_path):
    data = octlib.load("phantom")
    scan = data.cases[0].read()
    (mask,) = octlib.load_model("faz").masks([scan])
    assert data.synthetic and len(list(data)) == 96 and mask.shape == scan.pixels.shape
    assert all(callable(getattr(octlib, name)) for name in octlib.__all__)
    assert python("-m", "octlib", "--version").stdout == f"octlib {octlib.__version__}\n"


@pytest.mark.parametrize("name", papers())
def test_a_notebook_is_laid_out_for_its_reader(name):
    cells = nbformat.read(NOTEBOOK_FOLDER / f"{name}.ipynb", 4).cells
    parameters, *rest = (cell for cell in cells if cell.cell_type == "code")

    def bound(cell):
        nodes = list(ast.walk(ast.parse(cell.source)))
        names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        return names | {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}

    assert parameters.metadata.tags == ["parameters"]
    assert bound(parameters) == {"profile", "data", "out", *papers()[name].settings.model_fields}
    assert not any(cell.outputs for cell in rest)
    assert "run.diagram(" in rest[0].source
    code = "\n".join(cell.source for cell in rest)
    assert len(re.findall("^from octlib", code, re.MULTILINE)) <= 14
    top_level = symtable.symtable(code, name, "exec").get_symbols()
    assert not bound(parameters) & {symbol.get_name() for symbol in top_level if symbol.is_local()}
    plots = {plot.name for plot in papers()[name].plots}
    assert set(re.findall(r'run\.plot\("(.+?)"', code)) == {name for name in plots if "sample-" not in name}
    assert {claim.figure for claim in papers()[name].claims} <= plots
