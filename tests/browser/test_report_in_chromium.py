import re
import shutil
from pathlib import Path
from urllib.parse import urldefrag, urlparse
from urllib.request import url2pathname

import pytest
from toys import hostile_run

from octlib.report.site import build
from octlib.workflow.runner import FIGURES
from octlib.workflow.tables import read_table, write_table


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return build(FIGURES, tmp_path_factory.mktemp("report") / "my site")


def crawl(page, first):
    """Open every page that can be reached, and check each request, picture and link. Returns their texts."""
    site, requests, texts, waiting = first.parent, [], {}, {first.as_uri()}
    files = {path.as_uri() for path in site.rglob("*")}
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: requests.append("a dialog") or dialog.dismiss())
    while waiting:
        page.goto(address := waiting.pop())
        texts[address] = page.text_content("body")
        assert page.evaluate(
            "[...document.images].every(image => image.naturalWidth) && !document.scripts.length"
        )
        for link in page.evaluate("[...document.links].map(link => link.href)"):
            target, anchor = urldefrag(link)
            assert target in files or target.startswith(("https://doi.org/", "https://arxiv.org/")), (
                address,
                link,
            )
            assert not anchor or f'id="{anchor}"' in Path(url2pathname(urlparse(target).path)).read_text(
                "utf-8"
            )
            waiting |= {target} - texts.keys() if target in files and target.endswith(".html") else set()
    assert all(url.startswith((site.as_uri(), "data:")) for url in requests)
    assert texts.keys() == {file for file in files if file.endswith(".html")}
    return texts


def test_the_published_report_is_whole_and_offline(page, published):
    assert "VLFAT beats FE ViViT" in crawl(page, published)[published.as_uri()]


def test_a_rerun_with_hostile_names(page, tmp_path):
    texts = crawl(page, build(hostile_run(tmp_path / "runs"), tmp_path / "site", FIGURES))
    for name in ("cases.csv.html", "notebook.html"):
        (text,) = (text for address, text in texts.items() if address.endswith(f"/{name}"))
        assert "<script>alert(1)</script>" in text and "=1+1" in text


def test_a_claim_leads_to_its_figure_and_its_table(page, published):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(published.as_uri())
    tallies = [tally.bounding_box() for tally in page.locator(".tally").all()]
    assert len(tallies) == 4 and all(box["y"] < 400 for box in tallies)
    page.locator(".forest a", has_text="VLFAT beats FAT at the lengths").first.click()
    text = page.text_content("main")
    for words in (
        "lies above 0",
        "noise floor",
        "optic nerve head",
        "octlib fetch nyu_onh",
        "octlib run vlfat",
    ):
        assert words in text
    page.locator("figure img").click()
    assert page.url.endswith("robustness.png")
    page.go_back()
    page.locator(".side a").first.click()
    assert "the share of draws that are called right" in page.text_content("dl")
    assert {"ViT/FAT", "ViT/VLFAT"} <= set(page.locator("td").all_text_contents())


def test_no_page_scrolls_sideways_on_a_phone(page, published):
    page.set_viewport_size({"width": 390, "height": 800})
    for path in published.parent.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        assert page.evaluate("[...document.images].every(image => image.parentNode.href == image.src)")
        if path.name.startswith("claim-"):
            assert page.locator(".verdict").bounding_box()["y"] < 400


def test_the_comparison_puts_first_what_matters(page, tmp_path):
    rerun = tmp_path / "rerun"
    for place in ("lwbna/socta/standard", "vlfat/unal/standard", "patches/phantom/quick"):
        shutil.copytree(FIGURES / place, rerun / place)
    shutil.copytree(FIGURES / "vlfat/unal/standard", rerun / "vlfat/unal/paper")
    (rerun / "patches/unal/quick").mkdir(parents=True)
    (rerun / "patches/unal/quick/provenance.json").write_text('{"complete": false}')

    def change(path, edit):
        write_table(edit(read_table(rerun / path)), rerun / path)

    change(
        "lwbna/socta/standard/cases.csv", lambda t: t.assign(dice=t.dice.mask(t.model == "LWBNA_Unet", 0.691))
    )
    change(
        "vlfat/unal/standard/claims.csv", lambda t: t.assign(verdict=t.verdict.mask(t.index == 0, "agrees"))
    )
    change("vlfat/unal/standard/table2.csv", lambda t: t.assign(label=t.label.mask(t.index == 0, "new")))
    (rerun / "vlfat/unal/standard/variants.csv").unlink()
    page.goto(build(rerun, tmp_path / "site", FIGURES).as_uri())
    assert "Unfinished: patches/unal/quick" in page.text_content("main")
    page.get_by_text("What changed").click()

    fallen = page.locator("#lwbna-socta-standard > .wide td").all_text_contents()
    assert fallen[0] == "headline scores" and "LWBNA_Unet" in fallen[1] and fallen[3].startswith("0.691")
    changed = page.locator("#vlfat-unal-standard")
    assert changed.locator("h3").all_text_contents() == ["Changed verdicts", "On one side only"]
    verdicts, lone = (table.all_inner_texts()[0] for table in changed.locator("> .wide tbody").all())
    assert re.search(r"FE ViViT.*inconclusive\sagrees", verdicts)
    assert re.search(r"variants.csv\sthe whole table\sthe reference", lone)
    assert re.search(r"table2.csv.*the reference", lone) and re.search(r"table2.csv.*new\sthe rerun", lone)
    assert "Moved: 0 of" in page.text_content("#patches-phantom-quick")
    assert "this run is paper, and the reference has only standard" in page.text_content("#vlfat-unal-paper")
