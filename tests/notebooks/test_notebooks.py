"""The real notebooks, on tiny settings and a user's own data."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell
from toys import striped_volume, write, write_discs, write_metaimage

from octlib.data.phantoms.macula import volume_phantom
from octlib.declaration import FOLDER, papers
from octlib.files import data_home
from octlib.models.cost import cost
from octlib.workflow import runner
from octlib.workflow.declared import declared
from octlib.workflow.redraw import redraw
from octlib.workflow.tables import read_table

TINY = {
    "lwbna": {
        **{"shrink": 16, "image_size": 32, "side_size": 32, "rnfl_size": 32, "rnfl_scans": 6, "crop": 0},
        **{"epochs": 2, "epoch_steps": 2, "side_epochs": 2, "side_steps": 2},
        **{"repeats": 1, "training_sizes": "4", "ablation_steps": "4", "seeds": 2},
    },
    "swin_unetr": {
        **{"image_size": 64, "window": 0, "folds": 2, "folds_run": 2, "epochs": 1, "epoch_steps": 1},
        **{"batch_size": 2, "optimiser": "searched", "search_rates": "0.05", "seeds": 2},
    },
    "patches": {
        **{"size_2d": 32, "size_3d": 32, "patch": 16, "overlaps": "0.5", "denoiser": "median", "shrink": 16},
        **{"epochs": 1, "epoch_slices": 2, "folds": 2, "pool_vendors": False, "fluid_only": False},
    },
    "vlfat": {
        "image_size": 16,
        "vit_patch": "16,4",
        "epochs": 1,
        "least_steps": 2,
        "pretrain_volumes": 12,
        "seeds": 1,
    },
}


MINE = """
class Mine(torch.nn.Module):
    def __init__(self, outputs=1, classes=None):
        super().__init__()
        self.layer = torch.nn.Conv2d(1, classes or outputs, 1)
        self.whole = classes is not None

    def forward(self, x, lengths=None):
        return self.layer(x[:, :1]).mean(dim=(2, 3)) if self.whole else self.layer(x)
"""
ADDED = {
    "lwbna": 'models["Mine"] = Mine',
    "swin_unetr": 'models["Mine"] = partial(Mine, 1 + len(classes))',
    "patches": 'models["2D"]["Mine"] = partial(Mine, 1 + len(classes))',
    "vlfat": 'models["Mine"] = Model(Mine)',
}
SEEN = """
import matplotlib.text
explorer = {explorer}
(mine, *_) = (name for name in explorer.model.options if name.startswith("Mine"))
explorer.model.value = mine
assert "Mine" in explorer.caption.value
plot = run.paper.plot({plot!r})
figure = plot.draw(*(rows.of(run) for rows in plot.rows))
assert any("Mine" in text.get_text() for text in figure.findobj(matplotlib.text.Text))
"""
MAIN_PLOT = {
    "lwbna": "dice-by-model",
    "swin_unetr": "dice-by-class",
    "patches": "dice-by-model",
    "vlfat": "table1",
}


def as_a_student_would(name, data, out, more=()):
    """Run every cell twice in one kernel, with a model added in a cell, then the exercises' solutions."""
    notebook = nbformat.read(runner.NOTEBOOK_FOLDER / f"{name}.ipynb", 4)
    parameters, *code = (cell for cell in notebook.cells if cell.cell_type == "code")
    sources = []
    for cell in code:
        sources += [cell.source] * 2
        if re.search("^models = ", cell.source, re.MULTILINE):
            sources.append(MINE + ADDED[name])
    explorer = next(source for source in sources if "Explorer(" in source).splitlines()[-1]
    solutions = re.findall("```python(.*?)```", (FOLDER / name / "solutions.md").read_text(), re.DOTALL)
    assert len(solutions) == 3
    sources += [SEEN.format(explorer=explorer, plot=MAIN_PLOT[name]), *solutions, *more]
    notebook.cells = [parameters, *map(new_code_cell, sources)]
    nbformat.write(notebook, out / f"{name}.ipynb")
    runner.run([str(out / f"{name}.ipynb")], "quick", str(data), TINY[name], out, publish=False)

    (path,) = out.glob(f"{name}/*/quick/notebook.ipynb")
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    shown = "\n".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
    assert "def training_step" in shown
    assert all(len(line) <= 88 for line in shown.splitlines() if not line.startswith("From "))
    _, again, *_ = (cell for cell in nbformat.read(path, 4).cells if "grid = run.train" in cell.source)
    assert set(re.findall(r"(\d+) run now", again.outputs[0].text)) == {"0"}
    return path.parent


def test_a_users_folder_runs_alike_with_one_worker_and_two_then_publishes_and_redraws(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "FIGURES", tmp_path / "figures")
    scans = str(write_discs(tmp_path / "my scans", 14, side=48))
    for out, workers in [("first", "1"), ("second", "2")]:
        monkeypatch.setenv("OCTLIB_CACHE", str(tmp_path / f"{out}-cache"))
        monkeypatch.setenv("OCTLIB_WORKERS", workers)
        runner.run(["lwbna"], "quick", scans, TINY["lwbna"], tmp_path / out, publish=True)
    redraw(tmp_path / "figures", tmp_path / "redrawn")
    first, second, redrawn = (
        tmp_path / out / "lwbna/my-scans/quick" for out in ("first", "second", "redrawn")
    )

    assert read_table(redrawn / "cases.csv").case.str.startswith("case-").all()
    for path in first.glob("*.csv"):
        tables = [pd.read_csv(folder / path.name) for folder in (first, second)]
        timings = ["seconds", "as_trained"]
        pd.testing.assert_frame_equal(
            *(t.drop(columns=timings, errors="ignore") for t in tables), check_exact=True
        )
    cases, claims = pd.read_csv(first / "cases.csv"), pd.read_csv(first / "claims.csv")
    assert set(cases.tp + cases.fp + cases.fn + cases.tn) == {48 * 48} and set(cases.unit) == {"px"}
    assert set(claims.verdict) == {"inconclusive", "not testable", "illustration"}
    assert not (redrawn / "sample-data.png").exists() and (redrawn / "sample-rnfl.png").exists()
    assert str(tmp_path) not in (redrawn / "provenance.json").read_text()
    plots = [path.name for path in redrawn.glob("*.pdf")]
    assert len(plots) == 10
    for name in plots:
        assert (redrawn / name).stat().st_mtime > (redrawn / "cases.csv").stat().st_mtime
        assert (redrawn / name).read_bytes() == (second / name).read_bytes()


def test_changing_the_side_studies_replaces_their_jobs(tmp_path):
    cells = [cell.source for cell in nbformat.read(runner.NOTEBOOK_FOLDER / "lwbna.ipynb", 4).cells]
    starts = ("side = ", "other_sets = ", "jobs = ", "grid = ")
    more = [
        "before = len(jobs)",
        "side_epochs = 1",
        *(source for source in cells if source.startswith(starts)),
        "assert len(jobs) == len(grid.models) == before",
        "assert set(run['histories'].query('experiment == \"size\"').epoch) == {1}",
    ]
    folder = as_a_student_would("lwbna", write_discs(tmp_path / "study", 14, side=48), tmp_path, more)
    assert "Mine" in set(read_table(folder / "table2.csv").model) & set(
        read_table(folder / "speed.csv").model
    )


def test_the_lesion_notebook_searches_and_leaves_unlabelled_classes_unscored(tmp_path):
    write_discs(tmp_path, 12, side=64)
    rows = [f"images/{i}.png;" + (f"masks/{i}.png;" if i % 2 else f";masks/{i}.png") for i in range(12)]
    (tmp_path / "list.csv").write_text("\n".join(["Image;Mask_a;Mask_b", *rows]))
    folder = as_a_student_would("swin_unetr", tmp_path / "list.csv", tmp_path)
    cases, search = pd.read_csv(folder / "cases.csv"), pd.read_csv(folder / "search.csv")
    assert len(cases) == 5 * 12 * 2 and (cases.label == cases.case.map(lambda i: "ba"[i % 2])).all()
    assert search.groupby(["model", "stage"]).chosen.sum().tolist() == [1] * 15


def test_a_miniature_retouch_runs_end_to_end_one_vendor_at_a_time(tmp_path):
    volumes = [case for case in volume_phantom(4, (5, 40, 36)) if case.vendor != "Topcon"]
    for number, case in enumerate(volumes):
        folder, scan = (
            data_home() / f"retouch/RETOUCH-TrainingSet-{case.vendor}/TRAIN{number:03}",
            case.read(),
        )
        deep = case.vendor == "Spectralis"
        write_metaimage(folder / "oct.mhd", scan.pixels.astype(np.uint16) * 257 if deep else scan.pixels)
        write_metaimage(folder / "reference.mhd", scan.mask)
    cases = pd.read_csv(as_a_student_would("patches", "retouch", tmp_path) / "cases.csv")
    assert cases.groupby("vendor").model.nunique().to_dict() == {"Cirrus": 16, "Spectralis": 16}
    assert set(cases.tp + cases.fp + cases.fn + cases.tn) == {5 * 40 * 36} and set(cases.unit) == {"mm3"}
    assert cases.manual_amount.tolist() == pytest.approx(
        (cases.tp + cases.fn) * 0.011 * 0.00387 * 0.12, rel=1e-4
    )


def test_a_users_folders_of_slices_are_classified(tmp_path):
    for index in range(18):
        for number, image in enumerate(striped_volume(index).pixels):
            write(tmp_path / f"study/volumes/{index % 2:03}/={index}/{number}.png", image)
    folder = as_a_student_would("vlfat", tmp_path / "study", tmp_path)
    cases = read_table(folder / "cases.csv").query("experiment == 'main'")
    assert (
        cases.model.nunique() == 12
        and set(cases.label) == {"000", "001"}
        and cases.group.str.startswith("=").all()
    )
    assert (cases.p_000 + cases.p_001).tolist() == pytest.approx([1] * len(cases), abs=1e-4)


FEW_SCANS = {
    "lwbna": ({"scans": 12, "rnfl_scans": 6}, (4 + 4 * 3) + 3 + (3 + 1) + 30 + 60 + 2 * 3 + 3),
    "swin_unetr": ({"scans": 60, "phantom_coarser": 4, "seeds": 1}, 5 * 5),
    "patches": ({"volumes": 6, "phantom_shape": (4, 32, 32), "denoiser": "none", "seeds": 1}, 9 * 19 + 3),
    "vlfat": ({"volumes": 72, "pretrain_volumes": 21, "phantom_coarser": 14}, 9 * 3 + 2 * 5 + 3),
}


@pytest.mark.parametrize("name", papers())
def test_the_paper_profiles_grid_builds(name):
    changes, count = FEW_SCANS[name]
    names = declared(runner.NOTEBOOK_FOLDER / f"{name}.ipynb", {"profile": "paper", **changes})
    assert len(names["jobs"]) == count
    for job in {job.model: job for job in names["jobs"]}.values():
        assert cost(job.build, job.batch_shape()[1:]).parameters > 5e5, job.model
