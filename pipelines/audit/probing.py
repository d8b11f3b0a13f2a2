"""Running the probes on a checkpoint."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.checkpoints import get_checkpoint
from ledger.errors import unknown
from ledger.probes import list_probes
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.scoring import score_rows, unseen


@dataclass(frozen=True)
class ProbeRun:
    checkpoint: str
    probes: pd.DataFrame  # id, suite, prompt, response, passed, and the labels `missed` and `intruding`.
    left_out: int  # Probes whose prompt group the checkpoint's lineage trained on.

    @property
    def suites(self) -> pd.DataFrame:
        """`suite`, `passed` and `total`."""
        return self.probes.groupby("suite", as_index=False).agg(
            passed=("passed", "sum"), total=("passed", "size")
        )


def run_probes(
    workspace: Workspace,
    *,
    checkpoint: str | None = None,
    suite: str | None = None,
    progress: Progress = silent,
) -> ProbeRun:
    """A probe passes if, after decoding, every label it expects has fired and none that it forbids."""
    model = get_checkpoint(workspace, checkpoint)
    probes = list_probes(workspace)
    if suite is not None:
        if suite not in set(probes["suite"]):
            raise unknown("probe suite", suite, probes["suite"].unique())
        probes = probes[probes["suite"] == suite]
    scored = score_rows(workspace, model, unseen(model, probes), progress=progress)
    fired = np.concatenate([each.fired for each in scored.read(load_decoder(workspace)).values()], axis=1)
    keys, gold = np.array(scored.layout.keys), scored.targets
    missed, intruding = (gold == 1) & ~fired, (gold == 0) & fired
    results = scored.rows[["id", "suite", "prompt", "response"]].assign(
        passed=~(missed | intruding).any(1),
        missed=[keys[row].tolist() for row in missed],
        intruding=[keys[row].tolist() for row in intruding],
    )
    return ProbeRun(model.id, results, len(probes) - len(results))
