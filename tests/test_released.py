"""What release 0.2.0 wrote, and what its documentation showed, still work."""

import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest

from octlib import load_model
from octlib.data.phantoms.macula import fluid_phantom, volume_phantom
from octlib.data.phantoms.octa import draw_octa
from octlib.papers.vlfat.phantom import diagnosis_phantom
from octlib.report.site import build
from octlib.workflow.redraw import redraw
from octlib.workflow.stored_runs import stored_runs

RELEASED = Path(__file__).parent / "released"
SCANS = {
    "lwbna": lambda: draw_octa(500),
    "swin_unetr": lambda: fluid_phantom(8, 3).cases[5].read(),
    "patches": lambda: volume_phantom(1, (6, 64, 64)).cases[1].read(),
    "vlfat": lambda: diagnosis_phantom(4, 32).cases[3].read(),
}


@pytest.mark.parametrize("name", SCANS)
def test_each_notebooks_model_gives_the_probabilities_that_it_gave(name):
    expected = json.loads((RELEASED / "models-2/expected.json").read_text())[name]
    (found,) = load_model(RELEASED / "models-2" / name).probabilities([SCANS[name]()])
    assert found.reshape(len(found), -1).sum(axis=1, dtype=float) == pytest.approx(expected, rel=2e-3)


def test_a_results_folder_is_reported_and_redrawn(tmp_path):
    root = shutil.copytree(RELEASED / "results-1", tmp_path / "runs")
    (run,) = stored_runs(root)
    before = {name: (run.folder / name).read_bytes() for name in run.files()}
    redraw(str(root))
    changed = {name for name, content in before.items() if (run.folder / name).read_bytes() != content}
    assert "why.png" in changed and not any(name.endswith(".csv") for name in changed)
    assert not list(run.folder.glob("kept-*")) and list(run.folder.glob("models/*/model.json"))
    page = build(str(root), str(tmp_path / "site")).parent / run.place / "index.html"
    assert all(name in page.read_text() for name in run.files(".png"))


@pytest.mark.parametrize(
    "name",
    [
        "octlib.apply.predict:predict",
        "octlib.data.reading:read_scan",
        "octlib.inference.saved:load",
        "octlib.workflow.tables:read_table",
        "octlib.prepare.retina:find_boundaries",
        "octlib.prepare.bm3d:bm3d",
        "octlib.viz.outlines:picture",
        "octlib.viz.outlines:class_outlines",
        "octlib.viz.palette:colour",
        "octlib.ready.recipe:score",
    ],
)
def test_a_documented_name_is_at_home_where_it_was(name):
    assert resolve_name(name).__module__ == name.partition(":")[0]
