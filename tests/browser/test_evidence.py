import shutil

from ledger.curation import count_rows
from pipelines.cases.cases import case_tranches, open_case
from tests.faulty import MIXED, OPENER, faulty  # noqa: F401


def test_the_evidence_leads_to_a_fix(faulty, app):  # noqa: F811
    open_case(faulty, *MIXED)
    shutil.rmtree(faulty.cache)
    page = app.open("case")
    app.see("came in with tranche 3")
    app.press("Edit")
    app.press("Edge")
    app.see("Sent to edge")
    app.press("Undo")
    app.see("Took back tranche")

    app.open("case?step=Ablation")
    app.press("Take it apart")
    app.see("takes the row across the seam")
    page.get_by_role("textbox", name="What if the response were").fill(OPENER)
    app.press("Rescore")
    app.see(", on the source's side")
    page.get_by_role("radio", name="all misses").click()
    app.press("Take the misses apart")
    app.see("Over the costliest 4 rows")

    app.open("case?step=Lens")
    app.press("Look through the lens")
    app.see("The MLM head is meaningless")
    app.press("Compare with control rows")
    app.see("stock_refusal: inconclusive")

    app.open("case?step=Diagnosis")
    app.see("Suggested: mixed row in train")
    assert count_rows(faulty, pool="tails", label="stock_refusal") == 0
    app.press("Accept the fix")
    app.see("The ledger already has this fix")
    assert count_rows(faulty, pool="tails", label="stock_refusal") == 22
    assert 22 in list(case_tranches(faulty)["rows"])
