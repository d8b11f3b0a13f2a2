import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pipelines.jobs.control import cancel_job, list_jobs

ROOT = Path(__file__).resolve().parents[2]

PATIENCE = int(os.environ.get("SEAMS_TEST_PATIENCE", 90)) * 1000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    names = (os.environ.get("SEAMS_BROWSER", ""), "chromium", "chromium-browser", "google-chrome")
    installed = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def app(browser, workspace, tmp_path):
    """The real app on the test's workspace. `app.open("seams")` gives the Playwright page."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "workbench",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        environment = os.environ | {"SEAMS_WORKSPACE": str(workspace.root)}
        server = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=output, stderr=subprocess.STDOUT)
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE)
    try:
        running = App(context.new_page(), f"http://127.0.0.1:{port}")
        running.wait_for_server(server)
        yield running
    finally:
        context.close()
        server.kill()
        server.wait()
        for job in list_jobs(workspace):
            cancel_job(workspace, job.id)
    assert "Traceback" not in log.read_text(), log.read_text()
    assert not running.foreign_requests


class App:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.foreign_requests = []
        page.route(lambda address: not address.startswith(url), self._refuse)

    def _refuse(self, route):
        self.foreign_requests.append(route.request.url)
        route.abort()

    def wait_for_server(self, server):
        for _ in range(600):
            assert server.poll() is None, "the server stopped"
            try:
                return urllib.request.urlopen(f"{self.url}/_stcore/health", timeout=5).close()
            except OSError:
                time.sleep(0.1)
        raise TimeoutError("the server did not start")

    def open(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        expect(self.page.get_by_role("heading", level=1)).to_be_visible()
        self.settle()
        return self.page

    def settle(self):
        """Wait until the page has been drawn."""
        self.page.wait_for_timeout(250)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).filter(visible=True).first.click()
        self.settle()

    def see(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def click_cell(self, source, target):
        """Click a cell of the seam matrix, with the mouse."""
        points = self.page.locator(".scatterlayer .point")
        expect(points.first).to_be_attached()
        cells = self.page.locator(".js-plotly-plot").evaluate("plot => plot.data[1].customdata")
        point = points.nth([cell[:2] for cell in cells].index([source, target]))
        point.scroll_into_view_if_needed()
        box = point.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(self.page.locator(".hovertext")).to_be_visible()
        self.page.mouse.down()
        self.page.mouse.up()
        self.settle()
