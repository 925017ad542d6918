import re

import nbformat
import pandas as pd
import pytest
from toys import hostile_run

from octlib.declaration import caption, papers
from octlib.errors import OctlibError
from octlib.owned import LEDGER
from octlib.report import pages, summaries
from octlib.report.compare import HEADLINE, compare
from octlib.report.notebook_page import markdown
from octlib.report.site import build
from octlib.report.tables import meaning, preview
from octlib.workflow.runner import FIGURES, NOTEBOOK_FOLDER
from octlib.workflow.stored_runs import stored_runs


def test_the_generated_pages_match_the_tables_and_their_links_exist():
    assert pages.outdated() == []
    root = FIGURES.parent
    for page in [root / "README.md", *pages.texts(), *root.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page, link)


def test_every_published_plot_is_mapped_to_its_tables():
    for run in stored_runs(FIGURES):
        for plot, tables in summaries.plots(run):
            assert plot.about and (tables or plot.name.startswith(("sampl", "shifted"))), plot


def test_names_stay_text_and_only_a_report_is_replaced(tmp_path):
    results = hostile_run(tmp_path / "runs")
    site = build(results, tmp_path / "site").parent
    (site / "swin_unetr/notes.txt").write_text("mine")
    build(results, site)
    assert (site / "swin_unetr/notes.txt").read_text() == "mine"
    for path in [site / LEDGER, *site.rglob("claim-*.html")]:  # as in a report from 0.2.0
        path.unlink()
    build(results, site)
    assert (site / "swin_unetr/notes.txt").read_text() == "mine" and not list(site.glob("kept-*"))
    assert not any("<script" in page.read_text(encoding="utf-8") for page in site.rglob("*.html"))
    assert "&lt;script&gt;" in next(site.rglob("cases.csv.html")).read_text(encoding="utf-8")
    assert ",'=1+1," in next(site.rglob("cases.csv")).read_text(encoding="utf-8")
    with pytest.raises(OctlibError, match="other files"):
        build(results, results)


def test_every_published_plot_has_a_caption_and_every_column_a_meaning():
    for name, paper in papers().items():
        assert all(caption(name, plot.name) for plot in paper.plots), name
        assert all(claim.figure in [plot.name for plot in paper.plots] for claim in paper.claims)
    for run in stored_runs(FIGURES):
        for file in run.files(".csv"):
            columns = pd.read_csv(run.folder / file, nrows=0).columns
            assert not [column for column in columns if not meaning(column)], (run.place, file)


def test_a_preview_shows_every_model():
    table = pd.DataFrame({"model": ["a"] * 900 + ["b"] * 900 + ["c"]})
    assert preview(table).model.value_counts().to_dict() == {"a": 167, "b": 167, "c": 1}


def test_a_run_does_not_differ_from_itself():
    for run in stored_runs(FIGURES):
        same = compare(run, run)
        assert len(same.estimates) > 5 and not same.estimates.moved.any()
        assert same.verdicts.empty and same.one_sided.empty and HEADLINE in set(same.estimates.table)


@pytest.mark.parametrize("text", ['a,b\n1,"2', "", "model\nx", "model,case,group,dice\nx,1,1,high"])
def test_a_damaged_table_is_named(text, tmp_path):
    results = hostile_run(tmp_path / "runs")
    (results / "swin_unetr/unal/standard/summary.csv").write_text(text)
    with pytest.raises(OctlibError, match=r"standard.* is damaged"):
        build(results, tmp_path / "site")


def test_published_notebooks_are_small_whole_and_name_no_folder():
    for run in stored_runs(FIGURES):
        path = run.folder / "notebook.ipynb"
        assert path.exists() == (run.profile == "quick")
        if path.exists():
            notebook = nbformat.read(path, 4)
            source = nbformat.read(NOTEBOOK_FOLDER / f"{run.notebook}.ipynb", 4)
            assert [cell.source for cell in notebook.cells] == [cell.source for cell in source.cells]
            assert path.stat().st_size <= 2e6
            assert not re.search(r"[\s\"'](/tmp|/home|/root|/work|/Users)/", path.read_text(encoding="utf-8"))


def test_formulas_become_mathml_and_raw_html_stays_text():
    page = markdown("Let $a_1$ be <b>.\n\n$$\\frac{a}{b}$$")
    assert page.count("<math") == 2 and "<mfrac>" in page and "&lt;b&gt;" in page and "$" not in page


def test_shown_source_is_highlighted_and_stays_text():
    page = markdown('```python\nclass A:\n    tag = "<script>"\n```')
    assert "<span style" in page and "&lt;script&gt;" in page and "<script" not in page
