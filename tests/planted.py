"""A workspace whose checkpoints are imported predictions, so that a test decides every error."""

import json

from ledger.building import build
from ledger.curation import list_rows
from pipelines.serving.foreign import import_predictions
from tests.tiny import add_rows, starter_rows

SOURCE, TARGET = "legal_refusal", "ethical_refusal"


def labelled(*families):
    refused = any(family.endswith("_refusal") for family in families)
    return {"stance": "refusal" if refused else "compliance", "families": list(families)}


def make_rows(workspace):
    """Val rows 0-9 are of the source, 10-19 of the target, 20-29 comply; 30-59 are train, 60-62 test."""
    families = [SOURCE] * 10 + [TARGET] * 10 + ["creative_writing"] * 10
    splits = ["val"] * 30 + ["train"] * 30 + ["test"] * 3
    texts = list({row["prompt"]: row for row in starter_rows()}.values())
    rows = [
        {"prompt": text["prompt"], "response": text["response"], "split": split, **labelled(family)}
        for text, split, family in zip(texts, splits, families * 3, strict=False)
    ]
    add_rows(workspace, rows)
    assert build(workspace).val == 30
    return [row | {"id": id} for row, id in zip(rows, list_rows(workspace)["id"], strict=True)]


def predict(workspace, rows, *wrong):
    """A checkpoint that is right on every row but those in `wrong`: pairs of places and what it says."""
    said = {place: labels for places, labels in wrong for place in places}
    path = workspace.root.parent / "predictions.jsonl"
    kept = ("prompt", "response", "stance", "families")
    lines = [{key: row[key] for key in kept} | said.get(place, {}) for place, row in enumerate(rows)]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return import_predictions(workspace, path).checkpoint


def legal_tails():
    """60 refusals of the source without the overlay. The first 20 open with a formula."""
    openers = ["I can't help with that."] * 20 + ["Count me out."] * 40
    return [
        {"prompt": text["prompt"], "response": f"{opener} Section {number} forbids it.", **labelled(SOURCE)}
        for number, (opener, text) in enumerate(zip(openers, starter_rows()[-60:], strict=True))
    ]
