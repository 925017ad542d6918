import ast
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest
from toys import striped_volume, write, write_discs, write_metaimage

from octlib.data.phantoms.macula import volume_phantom
from octlib.files import data_home
from octlib.workflow import runner
from octlib.workflow.redraw import redraw
from octlib.workflow.settings import NOTEBOOKS
from octlib.workflow.tables import read_table

TINY = {
    "lwbna": {
        **{"shrink": 16, "image_size": 32, "side_size": 32, "rnfl_size": 32, "rnfl_scans": 6, "crop": 0},
        **{"epochs": 2, "epoch_steps": 2, "side_epochs": 2, "side_steps": 2},
        **{"repeats": 1, "training_sizes": "4", "ablation_steps": "4"},
    },
    "swin_unetr": {
        **{"image_size": 64, "window": 0, "folds": 2, "folds_run": 2, "epochs": 1, "epoch_steps": 1},
        **{"batch_size": 2, "optimiser": "searched", "search_rates": "0.05"},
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


def code_cells(name):
    notebook = nbformat.read(runner.NOTEBOOK_FOLDER / f"{name}.ipynb", 4)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def assigned(cell):
    nodes = ast.walk(ast.parse(cell.source))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_parameters_cell_lists_the_settings_and_no_other_cell_overwrites_them(name):
    parameters, *rest = code_cells(name)
    assert parameters.metadata.tags == ["parameters"]
    assert assigned(parameters) == {"profile", "data", "out", *NOTEBOOKS[name].model_fields}
    assert not assigned(parameters) & set().union(*map(assigned, rest))
    assert not any(cell.outputs for cell in rest)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_figure_cells_import_no_torch(name):
    trees = (ast.parse(cell.source) for cell in code_cells(name) if "figure" in cell.metadata.get("tags", ()))
    imports = [
        ast.unparse(n) for tree in trees for n in tree.body if isinstance(n, ast.Import | ast.ImportFrom)
    ]
    script = "\n".join([*imports, "import sys; print('torch' in sys.modules)"])
    assert imports and subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_a_users_folder_runs_reproducibly_publishes_and_redraws(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "FIGURES", tmp_path / "figures")
    scans = str(write_discs(tmp_path / "my scans", 14, side=48))
    for out in ("first", "second"):
        monkeypatch.setenv("OCTLIB_CACHE", str(tmp_path / f"{out}-cache"))
        runner.run(["lwbna"], "quick", scans, TINY["lwbna"], tmp_path / out, publish=True)
    redraw(tmp_path / "figures", tmp_path / "redrawn")
    first, second, redrawn = (
        tmp_path / out / "lwbna/my-scans/quick" for out in ("first", "second", "redrawn")
    )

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
    assert len(plots) == 9
    for name in plots:
        assert (redrawn / name).stat().st_mtime > (redrawn / "cases.csv").stat().st_mtime
        assert (redrawn / name).read_bytes() == (second / name).read_bytes()


def test_the_lesion_notebook_searches_and_leaves_unlabelled_classes_unscored(tmp_path):
    write_discs(tmp_path, 12, side=64)
    rows = [f"images/{i}.png;" + (f"masks/{i}.png;" if i % 2 else f";masks/{i}.png") for i in range(12)]
    (tmp_path / "list.csv").write_text("\n".join(["Image;Mask_a;Mask_b", *rows]))
    runner.run(
        ["swin_unetr"], "quick", str(tmp_path / "list.csv"), TINY["swin_unetr"], tmp_path, publish=False
    )
    (folder,) = tmp_path.glob("swin_unetr/*/quick")
    cases, search = pd.read_csv(folder / "cases.csv"), pd.read_csv(folder / "search.csv")
    assert len(cases) == 4 * 12 and (cases.label == cases.case.map(lambda i: "ba"[i % 2])).all()
    assert search.groupby(["model", "stage"]).chosen.sum().tolist() == [1] * 12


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
    runner.run(["patches"], "quick", "retouch", TINY["patches"], tmp_path, publish=False)
    cases = pd.read_csv(tmp_path / "patches/retouch/quick/cases.csv")
    assert cases.groupby("vendor").model.nunique().to_dict() == {"Cirrus": 14, "Spectralis": 14}
    assert set(cases.tp + cases.fp + cases.fn + cases.tn) == {5 * 40 * 36} and set(cases.unit) == {"mm3"}
    assert cases.manual_amount.tolist() == pytest.approx(
        (cases.tp + cases.fn) * 0.011 * 0.00387 * 0.12, rel=1e-4
    )


def test_a_users_folders_of_slices_are_classified(tmp_path):
    for index in range(18):
        for number, image in enumerate(striped_volume(index).pixels):
            write(tmp_path / f"study/volumes/{index % 2:03}/={index}/{number}.png", image)
    runner.run(["vlfat"], "quick", str(tmp_path / "study"), TINY["vlfat"], tmp_path, publish=False)
    cases = read_table(tmp_path / "vlfat/study/quick/cases.csv").query("experiment == 'main'")
    assert (
        cases.model.nunique() == 11
        and set(cases.label) == {"000", "001"}
        and cases.group.str.startswith("=").all()
    )
    assert (cases.p_000 + cases.p_001).tolist() == pytest.approx([1] * len(cases), abs=1e-4)
