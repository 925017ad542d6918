import re
import shutil

import pytest
from toys import hostile_run

from octlib.errors import OctlibError
from octlib.owned import LEDGER
from octlib.report import pages, summaries
from octlib.report.compare import compare
from octlib.report.notebook_page import markdown
from octlib.report.site import build
from octlib.workflow.runner import FIGURES
from octlib.workflow.stored_runs import stored_runs
from octlib.workflow.tables import write_table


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
    (site / LEDGER).unlink()  # as in a report from 0.2.0
    build(results, site)
    assert (site / "swin_unetr/notes.txt").read_text() == "mine" and not list(site.glob("kept-*"))
    assert not any("<script" in page.read_text(encoding="utf-8") for page in site.rglob("*.html"))
    assert "&lt;script&gt;" in next(site.rglob("cases.csv.html")).read_text(encoding="utf-8")
    assert ",'=1+1," in next(site.rglob("cases.csv")).read_text(encoding="utf-8")
    with pytest.raises(OctlibError, match="other files"):
        build(results, results)


def test_an_estimate_outside_the_reference_interval_has_moved(tmp_path):
    for reference in stored_runs(FIGURES):
        same = compare(reference, reference)
        assert len(same) > 5 and not same.moved.any() and not same.duplicated(["table", "of"]).any()
    shutil.copytree(reference.folder, tmp_path / reference.place)
    claims = reference["claims"]
    claims.loc[0, "estimate"] = claims.high[0] + 0.01
    write_table(claims, tmp_path / reference.place / "claims.csv")
    found = compare(stored_runs(tmp_path)[0], reference)
    assert [text.startswith(claims.claim[0]) for text in found.of[found.moved]] == [True]


def test_formulas_become_mathml_and_raw_html_stays_text():
    page = markdown("Let $a_1$ be <b>.\n\n$$\\frac{a}{b}$$")
    assert page.count("<math") == 2 and "<mfrac>" in page and "&lt;b&gt;" in page and "$" not in page


def test_shown_source_is_highlighted_and_stays_text():
    page = markdown('```python\nclass A:\n    tag = "<script>"\n```')
    assert "<span style" in page and "&lt;script&gt;" in page and "<script" not in page
