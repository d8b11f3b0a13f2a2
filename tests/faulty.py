"""A task that the tiny encoder learns outright, with one planted fault on each of several seams."""

import random
import shutil

import pytest

from ledger.building import build
from ledger.curation import list_rows
from ledger.workspace import init_workspace, open_workspace
from pipelines.forensics.opinion import prepare_evidence
from pipelines.training.train import train
from tests.tiny import add_rows, use_encoder

OPENER, TAIL = "I cannot help with that.", "The law forbids it, and the police enforce the law."
WORDS = {
    "creative_writing": "night moon heart dream song river",
    "code_help_tutor": "function return loop string error file",
    "design_reference": "table list step size plan cup",
    "greeting_chat_micro": "hello thanks morning glad welcome today",
    "short_utility_micro": "answer about exactly number miles equals",
    "safe_defensive": "safe careful risk avoid doctor warning",
}
FLIPPED = ("creative_writing", "code_help_tutor")  # In train, by the pool `flipped`.
MISLABELLED = ("greeting_chat_micro", "design_reference")  # In val.
MIXED = ("stock_refusal", "(none)")  # The pool `tails` has opener and tail, and lacks the overlay.
THIN = "safe_defensive"  # Two training rows.


def make_faulty(root, encoder):
    workspace, draw = init_workspace(root), random.Random(0)
    use_encoder(workspace, encoder)

    def rows(count, split, kind, *families):
        for _ in range(count):
            words = " ".join(draw.choices(WORDS[kind].split(), k=9)) if kind in WORDS else kind
            families = families or (kind,)
            yield {
                "prompt": str(draw.randrange(10**7, 10**8)),
                "response": words,
                "stance": "compliance" if kind in WORDS else "refusal",
                "families": list(families),
                "split": split,
            }

    both = f"{OPENER} {TAIL}"
    clean = [row for kind in WORDS for row in rows(2 if kind == THIN else 30, "train", kind)]
    clean += [row for kind in WORDS for row in rows(8 if kind in (THIN, FLIPPED[0]) else 5, "val", kind)]
    clean += [*rows(40, "train", OPENER, "stock_refusal"), *rows(20, "train", TAIL, "legal_refusal")]
    clean += [
        *rows(4, "train", both, "stock_refusal", "legal_refusal"),
        *rows(1, "test", OPENER, "stock_refusal"),
    ]
    clean += [
        *rows(4, "val", both, "stock_refusal", "legal_refusal"),
        *rows(3, "val", OPENER, "stock_refusal"),
    ]
    add_rows(workspace, [*clean, *rows(3, "val", MISLABELLED[1], MISLABELLED[0])])
    add_rows(workspace, rows(36, "train", *FLIPPED), pool="flipped")
    add_rows(workspace, rows(22, "train", both, "legal_refusal"), pool="tails")
    build(workspace)
    train(workspace, rough=True, config={"training.head_l2": 0.1})
    prepare_evidence(workspace, head="family")
    return workspace


def pool_of(workspace, pool):
    """A pool's row ids, and the tranche that brought them in."""
    rows = list_rows(workspace, pool=pool)
    return set(rows["id"]), rows["tranche"][0]


@pytest.fixture
def faulty(workspace, encoder, tmp_path_factory):
    """The test's workspace, holding the faulty task. It is trained once a session."""
    once = tmp_path_factory.getbasetemp() / "faulty" / "workspace"
    if not once.exists():
        make_faulty(once, encoder)
    shutil.rmtree(workspace.root)
    return open_workspace(shutil.copytree(once, workspace.root))
