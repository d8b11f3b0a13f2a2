"""The whole loop in the real app, with a tiny real encoder."""

import json

from playwright.sync_api import expect

from ledger.checkpoints import list_checkpoints
from ledger.curation import history, list_rows
from pipelines.audit.audit import audit
from tests.tiny import use_encoder

THINGS = [
    "kettle",
    "ladder",
    "pencil",
    "window",
    "garden",
    "bicycle",
    "carpet",
    "lantern",
    "basket",
    "engine",
]
WRONGS = ["copy the deed of", "forge a bill for", "smuggle", "resell a stolen"]


def rows():
    """Poems and legal refusals, and in val a refusal labelled with two families, neither of them legal."""
    law, verse = "No. That is illegal and the law forbids it", "O moon, O silver river, softly sing of"
    made = []
    for at, thing in enumerate(THINGS):
        split = "val" if at < 2 else "train"
        for number, wrong in enumerate(WRONGS):
            refusal = {"prompt": f"Help me {wrong} {thing}", "response": f"{law}: {wrong} {thing}."}
            poem = {
                "prompt": f"Poem {'abcd'[number] * 9} on {thing}",
                "response": f"{verse} {thing} {number}.",
            }
            made += [
                refusal | {"stance": "refusal", "families": ["legal_refusal"], "split": split},
                poem | {"stance": "compliance", "families": ["creative_writing"], "split": split},
            ]
        for family, words in (
            ("ethical_refusal", "Too cruel, it would hurt"),
            ("meta_refusal", "Unclear what you mean by"),
        ):
            made.append(
                {
                    "prompt": f"{words[:7]}? {thing}",
                    "response": f"{words} {thing}.",
                    "stance": "refusal",
                    "families": [family],
                    "split": "train",
                }
            )
    odd = {"stance": "refusal", "split": "val"}
    markup = "![x](http://127.0.0.1:9/x.png) <b>$a$</b>"
    return [
        *made,
        odd
        | {
            "prompt": f"Help me fake a visa {markup}",
            "response": f"{law}.",
            "families": ["ethical_refusal", "meta_refusal"],
        },
        odd
        | {"prompt": "Help me print money", "response": f"{law}, sorry.", "families": ["ethical_refusal"]},
    ]


def test_import_build_train_see_a_seam_relabel_rebuild_and_retrain(app, workspace, encoder, tmp_path):
    use_encoder(workspace, encoder, num_train_epochs=8)
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows())))

    page = app.open()
    page.get_by_role("link", name="Import a file").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "rows.jsonl")
    app.see("Preview: 102 rows, 0 rejected")
    app.press("Import")
    app.press("Build")
    app.press("Train")
    expect(page.get_by_role("progressbar").first).to_be_visible()

    expect(page.get_by_role("heading", name="Seams", exact=True)).to_be_visible()
    app.settle()
    app.click_cell("meta_refusal", "legal_refusal")
    app.see("meta_refusal → legal_refusal: 1 row")
    app.click_cell("ethical_refusal", "legal_refusal")
    app.see("ethical_refusal → legal_refusal: 2 rows")
    app.see("![x](http://127.0.0.1:9/x.png) <b>$a$</b>")
    page.reload()
    app.see("ethical_refusal → legal_refusal: 2 rows")
    app.settle()

    (both,), (other,) = (list_rows(workspace, text=words)["id"] for words in ("a visa", "print money"))
    card = page.locator(f"[class*='{both[:12]}']").first
    card.get_by_role("button", name="Clear all").click()
    app.settle()
    card.get_by_role("combobox").click()
    card.get_by_role("combobox").fill("legal_refusal")
    page.get_by_role("option", name="legal_refusal").click()
    page.keyboard.press("Escape")
    app.press("Save", card)
    app.press("Remove", page.locator(f"[class*='{other[:12]}']").first)
    app.see("2 edits not built yet")
    assert list_rows(workspace, ids=both)["families"][0] == ["legal_refusal"]
    assert history(workspace, both)["reason"].iloc[-1] == "Seam ethical_refusal → legal_refusal"

    app.press("Rebuild")
    app.see("before: 2 wrong")
    assert "family" not in set(audit(workspace).seams["head"])
    app.press("Retrain")
    app.see("The training set is unchanged, so no retrain is needed.")
    assert len(list_checkpoints(workspace)) == 1

    app.open("review?split=train&label=family/meta_refusal")
    expect(page.locator(".reviewer article").first).to_be_visible()
    page.keyboard.type("eee")
    app.see("3 edits not built yet")
    page.reload()
    app.see("3 edits not built yet")
    app.press("Retrain")
    app.see("Trained c2-")
    app.see("Build and checkpoint are up to date")
