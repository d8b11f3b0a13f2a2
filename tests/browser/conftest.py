import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from pipelines.jobs.control import cancel_job, list_jobs

ROOT = Path(__file__).resolve().parents[2]
STREAMLIT_RUN = ["-m", "streamlit", "run", "workbench", "--server.port={port}", "--server.headless=true"]

PATIENCE = int(os.environ.get("SEAMS_TEST_PATIENCE", 90)) * 1000
expect.set_options(timeout=PATIENCE)


def launch(playwright):
    names = (os.environ.get("SEAMS_BROWSER", ""), "chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other tests must not meet.
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests. Its workspace is a link, which a new tab follows to the test's own."""
    folder = tmp_path_factory.mktemp("server")
    with serving(STREAMLIT_RUN, folder / "workspace", folder / "server.log") as running:
        yield running


@pytest.fixture
def app(browser, server, workspace):
    """The real app on the test's workspace. `app.open("seams")` gives the Playwright page."""
    server.workspace.unlink(missing_ok=True)
    server.workspace.symlink_to(workspace.root)
    logged = server.log.stat().st_size
    try:
        with browsing(browser, server) as running:
            yield running
    finally:
        for job in list_jobs(workspace):
            cancel_job(workspace, job.id)
    log = server.log.read_bytes()[logged:].decode()
    assert "Traceback" not in log, log


class Server(NamedTuple):
    process: subprocess.Popen
    url: str
    workspace: Path
    log: Path


@contextmanager
def serving(command, workspace, log):
    """A server on a free port, which `command` takes as `{port}`. It is killed at the end."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, *(word.format(port=port) for word in command)],
            cwd=ROOT,
            env=os.environ | {"SEAMS_WORKSPACE": str(workspace)},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        yield Server(process, f"http://127.0.0.1:{port}", workspace, log)
    finally:
        process.kill()
        process.wait()


@contextmanager
def browsing(browser, server):
    """An `App` on a server. Any request that leaves it is refused, and fails the test."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE)
        running = App(context.new_page(), server.url)
        running.wait_for_server(server.process)
        yield running
    assert not running.foreign_requests


class App:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.foreign_requests = []
        self._awaited = False  # A run of the script was asked for, and has not ended.
        page.on("websocket", self._listen)
        page.route(lambda address: not address.startswith(url), self._refuse)

    def _listen(self, socket):
        def sent(frame):
            self._awaited |= BackMsg.FromString(frame).WhichOneof("type") == "rerun_script"

        def received(frame):
            message = ForwardMsg.FromString(frame)
            if message.WhichOneof("type") == "script_finished":
                self._awaited = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN

        socket.on("framesent", sent)
        socket.on("framereceived", received)

    def _refuse(self, route):
        self.foreign_requests.append(route.request.url)
        route.abort()

    def wait_for_server(self, server):
        for _ in range(PATIENCE // 100):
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
        """Wait until the page has been drawn. On a busy machine a run is slow even to begin."""
        self.page.wait_for_timeout(200)
        deadline = time.monotonic() + 15
        while self._awaited and time.monotonic() < deadline:
            self.page.wait_for_timeout(50)
        self.page.wait_for_timeout(50)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).filter(visible=True).first.click()
        self.settle()

    def choose(self, label, option):
        """Pick an option of a select box."""
        box = self.page.get_by_role("combobox", name=label)
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.settle()

    def switch(self, view):
        """Click one of a page's tabs."""
        self.page.get_by_role("radio", name=view, exact=True).click()
        self.settle()

    def see(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def hover(self, point):
        """Rest the mouse on a point of a chart. A chart that is drawn again forgets it, so it is repeated."""
        for _ in range(PATIENCE // 500):
            self.page.mouse.move(0, 0)
            point.hover(force=True)
            self.page.wait_for_timeout(400)
            if self.page.locator(".hovertext").is_visible():
                return
        raise TimeoutError("no hover text")

    def click_cell(self, source, target):
        """Click a cell of the seam matrix, with the mouse."""
        points = self.page.locator(".scatterlayer .point")
        expect(points.first).to_be_attached()
        cells = self.page.locator(".js-plotly-plot").evaluate("plot => plot.data[1].customdata")
        point = points.nth([cell[:2] for cell in cells].index([source, target]))
        self.hover(point)
        self.page.mouse.down()
        self.page.mouse.up()
        self.settle()
