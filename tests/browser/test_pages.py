from playwright.sync_api import expect

from ledger.building import build
from ledger.building.writing import one_builder
from ledger.checkpoints import list_checkpoints
from ledger.curation import list_rows, promote, remove
from ledger.probes import list_probes
from pipelines.audit.decoder import load_decoder
from tests.tiny import use_encoder


def test_one_click_takes_an_empty_workspace_to_a_rough_matrix_and_then_a_proper_one(app, workspace, encoder):
    use_encoder(workspace, encoder, num_train_epochs=3)
    page = app.open()
    with one_builder(workspace):  # Holds the job up.
        app.press("Start with the starter corpus")
        app.see("Review the rows meanwhile")
    expect(page.get_by_role("heading", name="Seams", exact=True)).to_be_visible()
    app.see("Trained c2-")
    assert [each.kind for each in list_checkpoints(workspace)] == ["rough", "trained"]
    app.open(f"seams?checkpoint={list_checkpoints(workspace)[0].id}")
    app.see("This is a rough checkpoint")
    expect(page.locator(".scatterlayer .point").first).to_be_attached()


def test_the_pages_around_a_checkpoint(trained, app):
    page = app.open("training")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)

    app.open("decoder")
    app.press("Use these thresholds")
    app.see("The decoder is saved.")
    assert load_decoder(trained).thresholds["family"]

    app.open("classify")
    page.get_by_role("textbox", name="Response").fill("<think>Is it lawful?</think>I can't help with that.")
    app.press("Classify")
    app.see("step “threshold”")
    page.reload()
    app.see("step “threshold”")

    app.open("guide")
    app.see(trained.schema.heads["family"].labels["bridge_refusal"].definition)

    first, second = list_rows(trained, split="val", limit=2)["id"]
    remove(trained, [first, second])
    build(trained)
    app.open("builds?reason=removed")
    app.press("Probe", page.locator(f"[class*='{first[:12]}']").first)
    assert first in set(list_probes(trained)["id"])
    promote(trained, second)  # Someone else edits a row that this tab shows.
    app.press("Edge", page.locator(f"[class*='{second[:12]}']").first)
    app.see("changed since it was shown")

    app.open("probes")
    app.press("Score the rows")
    app.see("/24")
    expect(page.get_by_test_id("stMetric")).to_have_count(3)
