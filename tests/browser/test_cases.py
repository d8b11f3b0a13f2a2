from playwright.sync_api import expect

from ledger.cases import get_case
from ledger.checkpoints import release_log
from ledger.curation import count_rows, list_rows
from pipelines.cases.cases import case_tranches
from pipelines.mining.readings import pool_scores
from pipelines.mining.sifting import LARGE
from tests.planted import legal_tails
from tests.tiny import add_rows


def test_a_case_goes_from_its_seam_to_anchors_and_a_release(trained, app):
    page = app.open("seams")
    app.press("Open as a case")
    app.see("Val rows, frozen on")
    app.switch("Roll out")
    page.get_by_role("combobox", name="Model runs on").click()
    page.get_by_role("option", name="Synthetic").click()
    app.settle()
    app.press("Roll out more answers")
    app.press("Go on to the anchors")
    app.press("Mine anchors")
    expect(page.locator(".reviewer article").first).to_be_visible()
    page.keyboard.type("aaa")
    page.keyboard.press("Control+Enter")
    app.see("3 anchors promoted")
    assert list(case_tranches(trained)["rows"]) == [count_rows(trained, anchor=True, pool="case-1")]

    app.switch("Re-audit")
    app.see("Where the change came from")
    app.switch("Record")
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown report").click()
    assert get_case(trained).misses[0][:12] in download.value.path().read_text()

    app.open()
    app.see("Case 1:")
    page.get_by_role("link", name="is not gated").click()
    app.see("does not pass the gates")
    page.get_by_role("textbox", name="Reason to release").fill("needed today")
    app.press("Override and release")
    app.see("by override")
    app.switch("Log")
    page.get_by_role("button", name="back").click()
    app.see("None is released")

    app.open("case?step=Record")
    page.get_by_role("textbox", name="Reason to drop it").fill("too rare")
    app.press("Drop the case")
    app.see("Dropped.")
    assert get_case(trained).status == "dropped"
    assert [entry["action"] for entry in release_log(trained)] == ["override", "rollback"]


def test_a_pool_is_searched_reviewed_and_split(workspace, app):
    add_rows(workspace, legal_tails(), "tails", False)
    page = app.open("pools")
    page.get_by_role("textbox", name="Text").fill("section 33 ")
    page.keyboard.press("Enter")
    expect(page.locator(".reviewer .place")).to_have_text("1 of 1")
    app.press("Remove")
    page.reload()
    app.see("1 decision not saved yet")
    assert not count_rows(workspace, status="removed")
    page.get_by_role("button", name="Save decisions").click()
    app.see("0 rows promoted, 1 removed")
    assert "Section 33 " in list_rows(workspace, status="removed")["response"][0]
    app.switch("Guard")
    app.see("20 of 59 rows")
    app.press("Promote the ticked parts")
    app.see("not read: promoted")
    assert count_rows(workspace, status="promoted") == 39


def test_a_large_pool_is_searched_with_a_first_pass(trained, app):
    rows = [{"prompt": f"Item {at}?", "response": f"Sort {at % 97}."} for at in range(LARGE + 100)]
    add_rows(trained, rows, "large", False)
    page = app.open("pools?pool=large")
    app.switch("Unsure")
    app.see("Score the pool first.")
    page.get_by_text("Search it with a first pass").click()
    expect(page.locator(".reviewer .place")).to_have_text("1 of 10")
    assert 0 < pool_scores(trained, "large").scored < LARGE / 2
