"""Each notebook's own explorer, after its own cells. They are quick if `make run` has filled the cache."""

import os
import secrets
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from octlib.declaration import papers
from octlib.workflow.runner import NOTEBOOK_FOLDER
from octlib.workflow.tables import read_table

USERS_ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        *(
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
            f"--IdentityProvider.token={token}",
        ),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    homes = {f"JUPYTER_{kind}_DIR": str(folder / f".{kind}") for kind in ("CONFIG", "DATA", "RUNTIME")}
    settings = folder / ".CONFIG/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=USERS_ENVIRONMENT | homes
    )
    while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
        time.sleep(0.2)
    yield folder, f"http://127.0.0.1:{port}/lab/workspaces/{{0}}/tree/{{0}}.ipynb?token={token}"
    server.terminate()
    server.wait()


def two_cells(name, folder, widget="Explorer("):
    """A notebook that runs everything ahead of the explorer unseen, and then the explorer's cell."""
    notebook = nbformat.read(NOTEBOOK_FOLDER / f"{name}.ipynb", 4)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    last = next(index for index, source in enumerate(code) if widget in source)
    (folder / f"{name}.py").write_text("\n".join(code[:last]), encoding="utf-8")
    cells = [new_code_cell(f"%%capture\n%run -i {name}.py"), new_code_cell(code[last])]
    nbformat.write(new_notebook(cells=cells, metadata=notebook.metadata), folder / f"{name}.ipynb")


@pytest.mark.parametrize("name", papers())
def test_every_control_changes_the_picture(page, lab, name):
    two_cells(name, lab[0])
    page.set_viewport_size({"width": 1280, "height": 1100})
    page.goto(lab[1].format(name))
    page.get_by_text("(ipykernel) | Idle").wait_for(timeout=90_000)
    page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.get_by_text("[*]").or_(page.get_by_text("[1]")).first).to_be_visible(timeout=30_000)
    picture, errors = page.locator("img.widget-image").first, page.locator("[data-mime-type$='stderr']")
    picture.or_(errors).first.wait_for(timeout=400_000)
    expect(errors).to_have_count(0)

    def pixels():
        return picture.evaluate("async image => (await (await fetch(image.src)).bytes()).join()")

    def changes(action):
        before, deadline = pixels(), time.time() + 15
        action()
        page.wait_for_timeout(400)
        while pixels() == before:
            assert time.time() < deadline, "the picture did not change"
            page.wait_for_timeout(100)

    for index in (1, 0):
        changes(lambda index=index: page.locator(".widget-dropdown select").nth(index).select_option(index=3))
    sliders = page.locator(".widget-slider:visible .noUi-base").all()
    for slider in sliders:
        changes(lambda slider=slider: slider.click(position={"x": 8, "y": 2}))
    assert all(slider.bounding_box()["width"] > 100 for slider in sliders)
    expect(page.locator(".octlib-still")).to_be_hidden()
    assert len(sliders) == (2 if name in ("patches", "vlfat") else 1)
    if name != "vlfat":
        changes(page.locator(".widget-checkbox input").click)
        points = page.locator(".widget-gridbox button")
        margins = points.evaluate_all("buttons => buttons.map(button => parseInt(button.style.marginLeft))")
        in_left_plot = sum(margin < 400 for margin in margins)
        for point in (points.nth(in_left_plot - 1), points.last):  # the topmost of each plot
            changes(
                lambda: (
                    page.locator(".widget-dropdown select")
                    .nth(1)
                    .select_option(label=points.first.get_attribute("title"))
                )
            )
            changes(point.click)
            expect(page.locator(".widget-html-content")).to_contain_text(point.get_attribute("title"))
    expect(
        errors.or_(page.locator(".jupyter-widgets-error-widget, .jp-LogConsoleStatusItem:visible"))
    ).to_have_count(0)

    for command in ("docmanager:save", "notebook:shutdown-kernel"):
        page.evaluate(f"window.jupyterapp.commands.execute('{command}')")
    page.reload()
    expect(page.locator(".octlib-still img")).to_be_visible(timeout=60_000)
    page.get_by_text("model not found").wait_for(state="attached", timeout=60_000)
    expect(page.get_by_text("model not found")).to_be_hidden()


def test_review_decisions_are_saved_at_once_and_survive_a_restart(page, lab):
    two_cells("study", lab[0], "Review(")
    saved = lab[0] / "runs/study/phantom/predictions-faz/review.csv"
    caption = page.locator(".widget-html-content")
    page.goto(lab[1].format("study"))

    def run_all():
        page.get_by_text("(ipykernel) | Idle").wait_for(timeout=90_000)
        page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")

    def click(name, then):
        page.locator(".jupyter-button").get_by_text(name, exact=True).click()
        expect(caption).to_contain_text(then, timeout=30_000)

    run_all()
    expect(caption).to_contain_text("Case 1 of 48; 0 decided", timeout=120_000)
    first = caption.locator("b").inner_text()
    picture = page.locator("img.widget-image").get_attribute("src")
    click("Reject", "Case 2 of 48; 1 decided")
    assert read_table(saved)[["case", "decision"]].to_numpy().tolist() == [[first, "rejected"]]
    expect(page.locator("img.widget-image")).not_to_have_attribute("src", picture)
    click("Accept", "Case 3 of 48; 2 decided")
    click("Accept", "Case 4 of 48; 3 decided")
    click("Previous", "accepted")
    click("Undecided", "Case 3 of 48; 2 decided")
    click("Previous", "Case 2 of 48")

    page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.evaluate("window.jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    run_all()
    expect(caption).to_contain_text("Case 3 of 48; 2 decided", timeout=120_000)
    click("Previous", "accepted")
    click("Previous", f"{first}: rejected")
    page.evaluate("window.jupyterapp.commands.execute('notebook:shutdown-kernel')")
