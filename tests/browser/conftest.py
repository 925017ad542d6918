"""These tests need Chromium on the PATH, or Playwright's own. `make browser` runs them."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser, request):
    """A page that fails its test if a script throws, and leaves a screenshot."""
    page, errors = browser.new_page(viewport={"width": 1500, "height": 1100}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.screenshot(path=f"runs/screenshots/{request.node.name}.png")
    page.close()
    assert errors == []
