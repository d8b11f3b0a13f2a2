"""The first run of an installed copy, far from the checkout and with no network."""

import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from ledger.checkpoints import list_checkpoints
from ledger.curation import count_rows
from ledger.files import write_yaml
from ledger.workspace import Workspace
from pipelines.jobs.control import cancel_job, list_jobs
from tests.browser.conftest import PATIENCE, ROOT, Server, browsing
from tests.tiny import starter_rows

PACKAGES = ("ledger", "pipelines", "workbench")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not re.match("PYTHONPATH|SEAMS_WORKSPACE|GIT_", name)
} | {"HF_HUB_OFFLINE": "1"}


def run(*words, cwd):
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the source, so that building leaves nothing in the checkout."""
    copy = tmp_path / "source"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def shipped(folder):
    files = (path for name in PACKAGES for path in (folder / name).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in files if "__pycache__" not in path.parts}


def install(what, source, folder):
    """A new venv with `what` in it. It borrows our dependencies, but not the link to the checkout."""
    venv = folder / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=folder)
    (packages,) = venv.glob("lib/*/site-packages")
    # A folder named in a .pth file is searched, but its own .pth files, which make that link, are not read.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    python = venv / "bin" / "python"
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", what, cwd=folder)
    assert shipped(packages) == shipped(source)
    shutil.rmtree(source)
    homes = run(python, "-c", f"for name in {PACKAGES}: print(__import__(name).__path__[0])", cwd=folder)
    assert {Path(home).parent for home in homes.splitlines()} == {packages}
    return venv


@contextmanager
def opened(venv, encoder, browser, *flags):
    """`seams ui` in a folder with no workspace yet, but for a config that names the tiny encoder."""
    workspace = Workspace(venv.parent / "workspace")
    model = {"name": str(encoder), "max_length": 24, "tuned_layers": 1}
    write_yaml(workspace.config_path, {"model": model, "training": {"num_train_epochs": 1, "min_steps": 0}})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [venv / "bin" / "seams", "ui", "--no-browser", f"--port={port}", *flags]
    log = venv.parent / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=venv.parent, env=ENVIRONMENT, stdout=output, stderr=output)
    try:
        with browsing(browser, Server(server, f"http://127.0.0.1:{port}", workspace.root, log)) as app:
            running = psutil.Process(server.pid)
            (script,) = (word for word in running.cmdline() if word.endswith("streamlit_app.py"))
            assert Path(script).is_relative_to(venv)
            listening = {each.laddr.ip for each in running.net_connections() if each.status == "LISTEN"}
            assert listening == {"127.0.0.1"}
            yield app
            finish_first_run(app, workspace)
    finally:
        server.kill()
        server.wait()
        for job in list_jobs(workspace):
            cancel_job(workspace, job.id)
    assert "Traceback" not in log.read_text(), log.read_text()


def finish_first_run(app, workspace):
    deadline = time.monotonic() + 3 * PATIENCE / 1000
    while not (jobs := list_jobs(workspace)):
        assert time.monotonic() < deadline, "no job was started"
        app.page.wait_for_timeout(200)
    app.page.goto("about:blank")  # An open page would be drawn again and again meanwhile.
    while (job := list_jobs(workspace)[-1]).state == "running" and time.monotonic() < deadline:
        time.sleep(0.2)
    assert (jobs[-1].kind, job.state) == ("first_run", "done"), job.log()
    assert count_rows(workspace, status="promoted") == len(starter_rows())
    assert [each.kind for each in list_checkpoints(workspace)] == ["rough", "trained"]
    expect(app.open("seams").locator(".js-plotly-plot").first).to_be_visible()


def test_from_a_wheel_with_one_click(source, tmp_path, encoder, browser):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, source, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert shipped(source) - set(archive.namelist()) == set()
    with opened(install(wheel, source, tmp_path), encoder, browser) as app:
        app.open().get_by_role("button", name=re.compile("starter corpus")).click()


def test_from_a_git_url_with_one_flag(source, tmp_path, encoder, browser):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-q", "-m", "A copy"]):
        run("git", *words, cwd=source)
    with opened(install(f"git+{source.as_uri()}", source, tmp_path), encoder, browser, "--starter") as app:
        app.open()
