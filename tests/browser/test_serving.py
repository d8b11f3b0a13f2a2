"""How the app is served: on loopback, without telemetry, and without a model that no page needs."""

import http.client

import psutil
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from ledger.building.writing import one_builder
from pipelines.jobs.control import cancel_job, start_job
from tests.browser.conftest import browsing, serving
from tests.tiny import add_rows, starter_rows

SEAMS_UI = ["-m", "workbench.cli.main", "ui", "--no-browser", "--port={port}"]


def addresses(server):
    """Where the server listens, and whom it is connected to."""
    sockets = psutil.Process(server.process.pid).net_connections()
    assert any(each.status == psutil.CONN_LISTEN for each in sockets)
    return {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}


def handshake(server, host):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    connection.request(
        "GET", "/_stcore/stream", headers=upgrade | {"Host": host, "Sec-WebSocket-Key": "A" * 22 + "=="}
    )
    status = connection.getresponse().status
    connection.close()
    return status


def test_streamlit_run_serves_every_empty_page_on_loopback_and_under_no_other_name(app, server):
    page = app.open()
    for link in page.get_by_test_id("stSidebarNavLink").all()[::-1]:
        title = link.inner_text().split("\n")[-1]
        link.click()
        expect(page).to_have_title(f"{title} · Seam Workbench")
        app.settle()
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
    assert addresses(server) == {"127.0.0.1"}
    assert [handshake(server, host) for host in ("localhost:9000", "elsewhere.test")] == [101, 403]


def test_seams_ui_is_on_loopback_sends_no_telemetry_and_loads_no_model(browser, trained, tmp_path):
    with serving(SEAMS_UI, trained.root, tmp_path / "log") as server, browsing(browser, server) as app:
        frames = []
        app.page.on(
            "websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame))
        )
        page = app.open()
        for title in (
            "Seams",
            "Builds",
            "Training",
            "Decoder",
            "Probes",
            "History",
            "Import",
            "Rollouts",
            "Classify",
            "Settings",
        ):
            page.get_by_test_id("stSidebarNavLink").filter(has_text=title).click()
            expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()
            app.settle()
        assert addresses(server) == {"127.0.0.1"}
        process = psutil.Process(server.process.pid)
        if hasattr(process, "memory_maps"):
            assert [
                each.path
                for each in process.memory_maps()
                if "/torch/" in each.path or "/sklearn/" in each.path
            ] == []
    sessions = [
        message.new_session
        for message in map(ForwardMsg.FromString, frames)
        if message.HasField("new_session")
    ]
    assert {session.config.gather_usage_stats for session in sessions} == {False}


def test_a_job_outlives_the_server_that_started_it(browser, workspace, tmp_path, app):
    add_rows(workspace, starter_rows()[:20])
    with one_builder(workspace):  # Holds the job up.
        cancel_job(workspace, start_job(workspace, "build").id)
        with (
            serving(SEAMS_UI, workspace.root, tmp_path / "log") as server,
            browsing(browser, server) as first,
        ):
            first.open("jobs")
            first.press("Retry")
            first.see("j2: build")
        app.open("jobs")
        app.see("Cancel the job")
    app.see("Built ")
