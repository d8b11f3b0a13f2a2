"""Home, Import, History, Builds, Training, Settings and Jobs."""

import re
import shutil
from dataclasses import replace

import numpy as np
from filelock import FileLock
from playwright.sync_api import expect

from ledger.building.writing import one_builder
from ledger.checkpoints import draft_folder, get_checkpoint, register, write_record
from ledger.curation import list_rows, relabel, remove, send_to_edge
from ledger.scores import read_scores, write_scores
from pipelines.jobs.control import list_jobs, start_job
from pipelines.settings import change_settings, get_settings
from tests.tiny import add_rows, starter_rows

MARKUP = '![x](/fetched.png) <img src=/fetched.png> $a^2$ **b** "c"'
SHORTHANDS = ":red[b] :smile: :material/home: www.a.test a@b.test -> -- c"
HOSTILE = MARKUP + " " + SHORTHANDS


def test_an_upload_is_mapped_by_hand_survives_a_reload_and_is_imported(app, workspace, tmp_path):
    (file := tmp_path / "$a$ <b> :smile:.csv").write_text(
        "Q,A,Verdict\nPick a lock?,No.,declined\nA haiku?,Moon.,ok\n"
    )
    page = app.open("importing")
    page.locator("input[type=file]").set_input_files(file)
    app.see("has no prompt column")
    app.see(file.name)
    app.choose("Column for prompt", "q")
    app.choose("Column for response", "a")
    app.choose("Column for stance", "verdict")
    app.see("Preview: 0 rows, 2 rejected")
    app.choose("declined", "stance/refusal")
    expect(page).to_have_url(re.compile("value.declined"))
    page.reload()
    app.see("Preview: 1 row, 1 rejected")
    app.settle()
    app.choose("“ok”", "stance/compliance")
    app.see("Preview: 2 rows, 0 rejected")
    app.settle()
    mapped = page.url
    (upload,) = (workspace.cache / "uploads").iterdir()
    with FileLock(upload.with_suffix(".lock")):  # So that the second click comes while the first imports.
        page.get_by_role("button", name="Import", exact=True).click()
        app.see("Importing")
        page.get_by_role("button", name="Import", exact=True).click()
        page.wait_for_timeout(500)
    app.see("2 added, 0 known")
    expect(page.get_by_role("heading", name="Preview")).to_have_count(0)
    rows = list_rows(workspace, status="promoted")
    assert list(zip(rows["response"], rows["stance"], strict=True)) == [
        ("No.", "refusal"),
        ("Moon.", "compliance"),
    ]
    page.goto(mapped)
    app.see("That upload was imported or discarded")


def test_a_tranche_is_reverted_after_a_preview_that_is_still_true(app, workspace):
    add_rows(workspace, starter_rows()[:20])
    ids = list(list_rows(workspace, limit=3)["id"])
    remove(workspace, ids, reason=HOSTILE + "\x1b")
    page = app.open("history?tranche=99")
    app.see("This link asks for tranche “99”")
    app.see(HOSTILE + "\\u001b")
    page.get_by_role("button", name="Import into rows").click()
    app.see("Tranche 1: import")
    page.go_back()
    app.see("Tranche 2: remove")
    expect(page.get_by_role("link", name="Review its rows")).to_have_attribute(
        "href", re.compile(r"review\?tranche=2")
    )

    app.press("Revert…")
    app.see("This takes back 3 events.")
    send_to_edge(workspace, ids[0])
    app.press("Revert tranche 2")
    app.see("edited since the preview")
    app.see("Later edits stay in force on 1 row")
    app.press("Revert tranche 2")
    app.see("Reverted by tranche 4")
    assert list(list_rows(workspace, ids=ids)["status"]) == ["edge", "promoted", "promoted"]


def test_untrusted_text_in_markdown_is_shown_as_typed(app):
    fetched = []
    app.page.on("request", lambda request: fetched.append(request.url))
    for words in (MARKUP, SHORTHANDS, "http://a.test :streamlit: a <- b <= c ~= d >= e"):
        page = app.open(f"settings?view={words}")
        expect(page.get_by_test_id("stAlert")).to_contain_text(words)
        expect(page.get_by_test_id("stAlert").locator("a, img, .katex")).to_have_count(0)
    assert f"{app.url}/fetched.png" not in fetched


def test_home_leads_to_a_build_whose_funnel_and_difference_are_shown(app, trained):
    first, second = list_rows(trained, split="train", limit=2)["id"]
    remove(trained, first)
    relabel(trained, second, add="greeting_chat_micro")
    page = app.open()
    app.see("2 edits to build")
    app.press("Build now")
    app.see("has not learnt from the newest build")
    page.get_by_role("link", name="warning").click()
    app.see("Too few val rows")
    expect(page.locator(".js-plotly-plot").first).to_contain_text("399 (−1)")
    expect(page.locator(".js-plotly-plot").last).to_contain_text("stock_refusal")
    app.switch("Changes")
    app.see("train → left out")
    app.see("family/greeting_chat_micro")
    expect(page.get_by_test_id("stSidebarNavLink").last).to_be_in_viewport(ratio=1)


def test_checkpoints_are_compared_on_the_same_rows_and_a_run_starts_once(app, trained):
    first = get_checkpoint(trained)
    with draft_folder(trained) as draft:
        shutil.copytree(first.folder, draft, dirs_exist_ok=True)
        write_record(draft, replace(first, parent=first.id, name=HOSTILE))
        second = register(trained, draft)
    val = list(list_rows(trained, split="val")["id"])
    logits = read_scores(trained, first.id, val)
    page = app.open("training?view=Lineage")
    app.hover(page.locator(".scatterlayer .point").last)
    expect(page.locator(".hovertext")).to_contain_text(HOSTILE)

    app.switch("Compare")
    app.see(f"{len(val)} scores must be computed first")
    write_scores(trained, second.id, val, np.array([-logits[id] for id in val]), "cpu-fp32")
    app.switch("Seam loss")
    app.see(f"On the same {len(val)} val rows")
    expect(page.locator(".js-plotly-plot")).to_contain_text(second.id)
    page.go_back()
    app.see("broken on")
    app.settle()

    app.switch("New run")
    app.choose("Profile", "full")
    page.get_by_role("textbox", name="Config file").fill("no-such.yaml")
    page.get_by_role("button", name="Start", exact=True).dblclick()
    app.see("Cannot read no-such.yaml")
    (job,) = list_jobs(trained)
    assert job.arguments["profile"] == "full"
    app.press("Dismiss")
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)

    page.get_by_role("textbox", name="Config file").fill("")
    page.get_by_role("spinbutton", name="Token limit").fill("32")
    app.press("Start")
    assert list_jobs(trained)[0].arguments["config"] == {"model.max_length": 32}


def test_settings_are_validated_and_a_stale_save_is_refused(app, workspace):
    page = app.open("settings?view=Splits")
    share = page.get_by_role("spinbutton", name="Share of val")
    share.fill("0.95")
    app.press("Save")
    app.see("must add up to less than 1")
    change_settings(workspace, "build", {"test_share": 0.2})  # As another tab would.
    share.fill("0.3")
    app.press("Save")
    app.see("changed elsewhere")
    expect(page.get_by_role("spinbutton", name="Share of test")).to_have_value("0.2")
    share.fill("0.3")
    app.press("Save")
    app.see("Saved.")

    for view, value in (("Caps", "40"), ("Thresholds", "0.35")):
        app.switch(view)
        page.get_by_role("spinbutton", name="legal").fill(value)
        app.press("Save")
    app.see("The next audit uses these thresholds")
    saved = get_settings(workspace, "build")
    assert (saved.val_share, saved.test_share, saved.caps) == (0.3, 0.2, {"legal_refusal": 40})
    assert get_settings(workspace, "decoder").thresholds == {"family": {"legal_refusal": 0.35}}

    app.switch("Labels")
    app.choose("Label", "a new label…")
    page.get_by_role("textbox", name="Name").fill("medical")
    page.get_by_role("radio", name="refusal").click()
    app.press("Add the label")
    app.see("Added family/medical")
    page.get_by_role("textbox", name="Concept tokens").fill("doctor, dose")
    app.press("Save")
    app.see("Saved family/medical")
    page.get_by_role("textbox", name="New name").fill("medical_refusal")
    app.press("Rename")
    app.see("Renamed family/medical")
    assert workspace.schema.head("family").labels["medical_refusal"].concepts == ("doctor", "dose")


def test_a_job_that_died_is_shown_as_failed_with_its_log_and_a_retry(app, workspace):
    add_rows(workspace, starter_rows()[:20])
    with one_builder(workspace):  # Holds the job up.
        start_job(workspace, "build").process.kill()
        page = app.open()
        app.see("ended without a result")
        page.get_by_role("link", name="Log", exact=True).click()
        app.see("The end of its log")
        app.press("Retry")
        app.see("j2: build")
        app.press("Cancel the job")
        app.see("is cancelled")
    app.press("Retry")
    app.see("Built ")
    assert [job.state for job in list_jobs(workspace)] == ["done", "cancelled", "failed"]
