from urllib.parse import urldefrag

from toys import hostile_run

from octlib.report.site import build
from octlib.workflow.runner import FIGURES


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
            assert not anchor or page.locator(f"#{anchor}").count() == 1
            waiting |= {target} - texts.keys() if target in files and target.endswith(".html") else set()
    assert all(url.startswith((site.as_uri(), "data:")) for url in requests)
    assert texts.keys() == {file for file in files if file.endswith(".html")}
    return texts


def test_the_published_report_is_whole_and_offline(page, tmp_path):
    first = build(FIGURES, tmp_path / "my site")
    assert "VLFAT beats FE ViViT" in crawl(page, first)[first.as_uri()]


def test_a_rerun_with_hostile_names(page, tmp_path):
    texts = crawl(page, build(hostile_run(tmp_path / "runs"), tmp_path / "site", FIGURES))
    for name in ("cases.csv.html", "notebook.html"):
        (text,) = (text for address, text in texts.items() if address.endswith(f"/{name}"))
        assert "<script>alert(1)</script>" in text and "=1+1" in text
