import json
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from ledger.checkpoints import draft_folder, get_checkpoint, register, write_record
from pipelines.audit.audit import audit
from pipelines.audit.renaming import val_rows
from pipelines.audit.trend import missing_scores, seam_trend
from pipelines.figures import seam_curves
from workbench.cli.looking_back import tranche, trend


def test_every_checkpoint_is_judged_on_the_rows_that_none_has_seen(trained):
    first, val = get_checkpoint(trained), val_rows(trained, None)
    leaked = val[val["group_id"].isin(val["group_id"][:5])]
    with draft_folder(trained) as draft:
        shutil.copytree(first.folder, draft, dirs_exist_ok=True)
        write_record(draft, first, pd.concat([first.seen(), leaked[["id", "group_id"]]]))
        second = register(trained, draft)
    assert missing_scores(trained) == len(val) - len(leaked)

    found = seam_trend(trained)
    assert (found.rows, found.left_out, missing_scores(trained)) == (len(val) - len(leaked), len(leaked), 0)
    losses, misses = found.losses(), audit(trained, checkpoint=first.id).misses
    assert losses[first.id].sum() == pytest.approx(misses[~misses["id"].isin(leaked["id"])]["loss"].sum())
    assert losses[second.id].sum() == pytest.approx(losses[first.id].sum(), rel=0.05)
    assert list(seam_curves(found.seams).data[0].x) == [first.id, second.id]

    assert json.loads(CliRunner().invoke(trend, ["c1", "--json"], obj=trained.root).stdout)["rows"] == len(
        val
    )
    assert "800 events" in CliRunner().invoke(tranche, ["1"], obj=trained.root).stdout
