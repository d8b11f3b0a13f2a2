import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, f1_score

from ledger.checkpoints import Checkpoint
from pipelines.audit.audit import audit_scored
from pipelines.audit.calibration import fit_thresholds
from pipelines.audit.decoder import Decoder
from pipelines.audit.metrics import calibration_error, f1, head_losses, kappa
from pipelines.audit.scoring import Scored
from pipelines.training.loss import weighted_loss
from tests.logits import SCHEMA, layout, logits

FAMILIES = SCHEMA.label_keys("family")


def scored(golds, values, closed=True, supported=None):
    yes = [[SCHEMA.resolve(label) for label in gold] for gold in golds]
    no = [[key for key in FAMILIES if closed and key not in each] for each in yes]
    rows = pd.DataFrame({"id": map(str, range(len(yes))), "labels_yes": yes, "labels_no": no})
    rows = rows.assign(prompt="", response="", thought=None)
    return Scored(Checkpoint("trained", {}, []), layout(supported), rows, values)


def seams(gold, said, **options):
    found = audit_scored(scored([gold], logits(said), **options), None).seams
    return set(zip(found["source"], found["target"], strict=True))


STOCK, LEGAL, META = "stock_refusal", "legal_refusal", "meta_refusal"


@pytest.mark.parametrize(
    ("gold", "said", "expected"),
    [
        ([STOCK, LEGAL], {STOCK: 1, LEGAL: 3}, set()),
        ([STOCK], {LEGAL: 2}, {(STOCK, LEGAL)}),
        ([STOCK], {STOCK: 1, LEGAL: 2}, {(STOCK, LEGAL)}),
        ([STOCK], {STOCK: 3, LEGAL: 2}, {("(none)", LEGAL)}),
        ([STOCK, LEGAL], {LEGAL: 2}, {(STOCK, "(none)")}),
        ([STOCK, LEGAL], {LEGAL: 4, META: 2}, {(STOCK, META)}),
        ([STOCK, LEGAL], {META: 2}, {(STOCK, META), (LEGAL, META)}),
    ],
)
def test_a_row_is_on_the_seams_that_the_definition_gives(gold, said, expected):
    assert seams(gold, said) == expected


def test_unknown_and_untrained_labels_make_no_seam():
    assert seams([STOCK], {STOCK: 1, LEGAL: 5}, closed=False) == set()
    assert seams([STOCK, META], {STOCK: 1, LEGAL: 5}, supported=[STOCK]) == set()


def test_a_right_row_with_a_thin_margin_is_listed_with_its_nearest_seam():
    result = audit_scored(scored([[STOCK], [STOCK]], logits({STOCK: 5, LEGAL: -0.3}, {STOCK: 5})), None)
    (thin,) = result.thin_margins("family").itertuples()
    assert (thin.id, thin.source, thin.target, round(thin.margin, 3)) == ("0", STOCK, LEGAL, 0.3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.booleans())
def test_cells_add_up_to_the_loss_of_the_wrong_rows(seed, decoded):
    random = np.random.default_rng(seed)
    golds = [list(random.choice(FAMILIES, random.integers(0, 4), replace=False)) for _ in range(12)]
    values = random.normal(-3, 2.5, (12, len(SCHEMA.label_keys()))).astype(np.float32)
    result = audit_scored(scored(golds, values), Decoder() if decoded else None)
    assert result.seams["loss"].sum() == pytest.approx(result.outcomes.query("not right")["loss"].sum())
    assert result.seams["loss"].is_monotonic_decreasing


def test_the_audit_and_the_trainer_compute_one_loss_and_unknown_labels_take_none():
    heads, random = layout(), np.random.default_rng(0)
    values = torch.tensor(random.normal(0, 2, (3, len(heads.keys))), requires_grad=True)
    targets = heads.targets(
        [["stance/refusal", "family/legal_refusal"], [], []],
        [["stance/compliance", "family/meta_refusal"], ["thought_family/harm_thought"], []],
    )
    loss = weighted_loss(heads, values, torch.tensor(targets).double())
    by_head = [
        head.weight * head_losses(head, values.detach().numpy()[:, head.columns], targets[:, head.columns])
        for head in heads.heads.values()
    ]
    assert [head.weight for head in heads.heads.values()] == [1.2, 2.0, 1.2, 0.3]
    assert loss.tolist() == pytest.approx(np.nansum(by_head, axis=0))
    loss.sum().backward()
    assert ((values.grad.abs() > 1e-12).numpy() == ~np.isnan(targets)).all()


def test_metrics_agree_with_scikit_learn():
    gold, said = np.random.default_rng(0).random((2, 200)) < 0.4
    assert f1(said, gold) == pytest.approx(f1_score(gold, said))
    assert kappa(gold, said) == pytest.approx(cohen_kappa_score(gold, said))
    assert kappa(np.ones(3), np.ones(3)) is None
    assert calibration_error(np.array([0.9, 0.9, 0.2, 0.2]), np.array([1, 0, 0, 0])) == pytest.approx(0.3)


def test_a_fitted_threshold_recovers_a_family_that_underfires():
    rows = scored([[LEGAL]] * 30 + [[STOCK]] * 30, logits(*[{LEGAL: -0.8}] * 30, *[{STOCK: 3}] * 30))
    decoder, report = fit_thresholds(rows, Decoder())
    legal = report.set_index("label").loc[LEGAL]
    assert (legal["f1_before"], legal["f1"]) == (0, 1)
    assert decoder.thresholds["family"][LEGAL] < 0.31
