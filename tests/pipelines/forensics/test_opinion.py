import numpy as np
import pytest
from sklearn.linear_model import Ridge

from pipelines.forensics.opinion import _PENALTY, fitted_scores, held_out_scores


@pytest.mark.parametrize("width", [4, 30])
def test_held_out_scores_equal_refitting_without_the_row_or_its_tranche(width):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(60, width)).astype(np.float32)
    gold = (random.random((60, 2)) < 0.5).astype(np.float32)
    gold[20:25, 1] = np.nan
    tranches = np.repeat([1, 2], [10, 50])  # The second is most of the set, so its rows go one at a time.
    scores = held_out_scores(inputs, gold, tranches)
    for label in (0, 1):
        for row, left_out in ((3, range(10)), (40, [40]), (22, [22])):
            kept = ~np.isin(np.arange(60), left_out) & ~np.isnan(gold[:, label])
            refit = Ridge(_PENALTY, fit_intercept=False).fit(inputs[kept], gold[kept, label])
            assert scores[row, label] == pytest.approx(refit.predict(inputs[[row]])[0], abs=1e-3)
    (whole,) = fitted_scores(inputs, [gold], inputs[[22]])
    assert whole[0, 1] == pytest.approx(scores[22, 1], abs=1e-3)
