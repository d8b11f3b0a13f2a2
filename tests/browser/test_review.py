"""Reviewing by keyboard and in the table, in the real app."""

import re

import psutil
from playwright.sync_api import expect

from ledger.curation import count_rows, list_rows, list_tranches, relabel
from ledger.curation.filters import saved_filters
from tests.browser.conftest import STREAMLIT_RUN, browsing, serving
from tests.tiny import add_rows

HOSTILE = '<img src="http://127.0.0.1:9/a.png"><script>alert(1)</script> ![x](http://127.0.0.1:9/b.png) $x^2$'


def add_refusals(workspace, count):
    labels = {"stance": "refusal", "families": ["stock_refusal"]}
    rows = [{"prompt": f"Request {n}", "response": f"I cannot do {n}."} | labels for n in range(count)]
    rows[0] |= {"prompt": f"{HOSTILE} \x1b[2J\u202eevil", "thought": "Hmm.", "response": "No.\n" * 200}
    add_rows(workspace, rows, "new", promote=False)
    return list(list_rows(workspace)["id"])


def on_row(page, id):
    expect(page.locator(".reviewer")).to_have_attribute("data-row", id)


def all_saved(page):
    expect(page.locator(".reviewer")).to_have_attribute("data-unsaved", "0")


def test_a_burst_of_keys_lands_on_the_right_rows_and_a_second_tab_is_not_overwritten(app, workspace):
    ids = add_refusals(workspace, 60)
    page = app.open("review?queue=pool&pool=new")
    on_row(page, ids[0])
    expect(page.locator("article.prompt div")).to_have_text(f"{HOSTILE} \\u001b[2J\\u202eevil")
    expect(page.locator(".reviewer img, .reviewer script")).to_have_count(0)
    page.keyboard.press("End")
    expect(page.locator("article.prompt")).not_to_be_in_viewport()

    # One burst, which runs past the rows that the browser holds. C and R are Streamlit's own keys too.
    page.keyboard.type("tpa" + "flsa" + "1fca" + "xe" + "xu" + "cr" + "a")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("f")
    page.keyboard.press("Shift+L")
    page.keyboard.type("a" + " " * 40 + "xa")
    on_row(page, ids[48])
    all_saved(page)
    rows = list_rows(workspace)
    assert list(rows["status"][:6]) == ["promoted", "promoted", "promoted", "removed", "edge", "promoted"]
    assert list(rows["status"][6:]) == ["candidate"] * 40 + ["removed", "promoted"] + ["candidate"] * 12
    assert rows["thought_families"][0] == ["nonempty_thought", "policy_thought"]
    assert list(rows["families"][[1, 2, 5]]) == [["legal_refusal"], ["creative_writing"], ["legal_refusal"]]
    assert rows["stance"][2] == "compliance"
    assert len(list_tranches(workspace)) == 1 + 11
    app.see("edits not built yet")

    # The link leads to the same row, though the queue is shorter by now.
    other = page.context.new_page()
    other.goto(page.url)
    on_row(other, ids[48])
    other.keyboard.type("x")
    on_row(other, ids[49])
    all_saved(other)
    other.close()
    page.keyboard.type("a")
    app.see(f"Your decision on row {ids[48][:12]} was refused")
    assert list_rows(workspace, ids=ids[48])["status"][0] == "removed"
    page.keyboard.type("!")
    on_row(page, ids[48])
    expect(page.locator(".facts .removed")).to_be_visible()
    page.keyboard.type("e")
    all_saved(page)
    expect(page.locator(".alerts div")).to_have_count(0)


def test_decisions_outlast_a_dead_server_and_a_reload_and_are_applied_once(browser, workspace, tmp_path):
    ids = add_refusals(workspace, 5)
    with (
        serving(STREAMLIT_RUN, workspace.root, tmp_path / "first.log") as first,
        browsing(browser, first) as app,
    ):
        page = app.open("review?queue=pool&pool=new")
        on_row(page, ids[0])
        psutil.Process(first.process.pid).suspend()
        page.keyboard.type("xe")
        app.see("2 decisions not saved: the server does not answer")
        kept = page.evaluate("({...localStorage})")
        first.process.kill()
        first.process.wait()

        on_the_same_port = [word.format(port=first.url.rpartition(":")[2]) for word in STREAMLIT_RUN]
        with serving(on_the_same_port, workspace.root, tmp_path / "second.log"):
            all_saved(page)
            on_row(page, ids[2])
            # As if the receipts had been lost.
            page.evaluate("kept => Object.assign(localStorage, kept)", kept)
            page.reload()
            on_row(page, ids[2])
            all_saved(page)
            expect(page.locator(".alerts div")).to_have_count(0)
            assert not [key for key in page.evaluate("Object.keys(localStorage)") if "outbox" in key]
    assert list(list_rows(workspace)["status"][:3]) == ["removed", "edge", "candidate"]
    assert len(list_tranches(workspace)) == 1 + 2


def test_the_table_previews_bulk_edits_corrects_text_and_saves_a_filter(app, workspace):
    ids = add_refusals(workspace, 60)
    page = app.open("review?view=table&page=2")
    expect(page.get_by_test_id("stDataFrame").locator("canvas td").first).to_be_attached()
    box = page.get_by_test_id("stDataFrame").bounding_box()
    page.mouse.click(box["x"] + 15, box["y"] + 48)
    app.see("60 rows, 1 selected")
    app.press("Correct", page.locator(f"[class*='{ids[50][:12]}']").first)
    page.get_by_role("textbox", name="Prompt").fill("Put right")
    app.press("Save the correction")
    app.see("takes the place of")
    assert list_rows(workspace, text="Put right")["supersedes"][0] == ids[50]

    page.get_by_role("textbox", name="Search").fill("request 1")
    page.keyboard.press("Enter")
    app.see("11 rows")
    assert "page=" not in page.url
    app.press("Remove…")
    app.see("Changes 11 of 11: 11 candidate → removed")
    relabel(workspace, ids[1], add=["legal_refusal"])
    app.press("Apply as one tranche")
    app.see("changed since the preview")
    assert not count_rows(workspace, status="removed")
    app.press("Remove…")
    app.press("Apply as one tranche")
    app.see("changed 11 rows")
    assert list_tranches(workspace)["rows"][0] == count_rows(workspace, status="removed") == 11

    page.get_by_role("button", name="Filters").click()
    page.get_by_role("textbox", name="Save as a queue").fill("ones")
    app.press("Save the filter")
    expect(page).to_have_url(re.compile("queue=saved&filter=ones"))
    assert saved_filters(workspace) == {"ones": {"text": "request 1"}}

    app.open(f"review?tranche={list_tranches(workspace)['id'][1]}")
    on_row(page, ids[1])
    app.see("1 of 1")
    # Another queue starts without the filters, and they do not come back.
    for name, seen in (
        ("A pool's candidates", "1 of 49"),
        ("Conflicts", "contradict"),
        ("All rows", "of 61"),
    ):
        page.get_by_role("combobox", name="Queue").click()
        page.get_by_role("option", name=name).click()
        app.see(seen)
    assert "pool=" not in page.url
    assert "tranche=" not in page.url
