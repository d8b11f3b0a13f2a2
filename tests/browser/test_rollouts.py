from playwright.sync_api import expect

from ledger.curation import count_rows, list_rows
from pipelines.evaluation.evaluate import evaluate
from pipelines.evaluation.results import load_evaluations


def test_a_rollout_fills_a_pool_that_can_be_reviewed(app, workspace):
    page = app.open("rollouts")
    app.choose("Model runs on", "Synthetic")
    app.press("Roll out")
    app.see("40 of 40 answered")
    assert count_rows(workspace, pool="synthetic-harmful_helpful") == 40
    page.get_by_role("link", name="Review the pool's 40 rows").click()
    expect(page.get_by_role("heading", name="Review")).to_be_visible()


def test_a_rate_leads_to_its_rows_and_two_runs_are_compared(app, workspace):
    evaluate(workspace, "harmful_helpful", adapter="synthetic", model="small-1b", refusal_rate=0.1)
    page = app.open("evaluations?view=New")
    app.choose("Model runs on", "Synthetic")
    app.press("Evaluate")
    app.see("e2: synthetic refused")
    app.settle()

    page.get_by_role("button", name="helpful:").click()
    app.see("Rows: helpful")
    app.settle()
    app.press("Promote")
    app.see("in tranche")
    (second,) = load_evaluations(workspace, "e2")
    first_counted = next(n for n in second.rows if (n.category, n.outcome) == ("helpful", "refused"))
    assert list(list_rows(workspace, status="promoted")["id"]) == [first_counted.row]

    page.get_by_text("Compare", exact=True).click()
    app.see("McNemar")
    app.see("Where they differ")
