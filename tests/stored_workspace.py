"""A small workspace with something in every table and every kind of file, which later releases must open.

    python -m tests.stored_workspace

stores one in today's format, under tests/stored/. Do that for each new format, and keep the older ones.
The rows are from the starter corpus. The trained checkpoint keeps its records and scores, and no weights.
"""

import json
import os
import shutil
import tarfile
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from ledger.building import get_build
from ledger.building.folder import SPLITS, read_split
from ledger.cases import list_cases
from ledger.checkpoints import RECORD, list_checkpoints, release_log
from ledger.curation import redo
from ledger.curation.filters import save_filter, saved_filters
from ledger.probes import list_probes
from ledger.store.migrations import newest_format
from pipelines import api
from pipelines.audit.decoder import load_decoder
from pipelines.evaluation.rates import measured_error
from pipelines.evaluation.results import load_evaluations
from pipelines.jobs.control import list_jobs
from pipelines.rollouts.corpus import keep_corpus
from tests.tiny import make_encoder, starter_rows, use_encoder
from workbench.cli.common import to_json

FOLDER = Path(__file__).with_name("stored")
READINGS = "readings.json"


def readings(workspace):
    """All that a user can read in the workspace without a model, as plain values."""
    rows, checkpoints = api.list_rows(workspace), list_checkpoints(workspace)
    builds = [get_build(workspace, each) for each in api.list_builds(workspace)["id"]]
    edited = api.run_sql(workspace, "SELECT DISTINCT row_id FROM events WHERE tranche > 1 ORDER BY 1")[
        "row_id"
    ]
    audits = {each.id: api.audit(workspace, checkpoint=each.id, decoded=False) for each in checkpoints}
    found = {
        "schema": workspace.schema.label_keys(),
        "decoder": load_decoder(workspace).as_data(),
        "rows": rows,
        "pools": api.list_pools(workspace),
        "tranches": api.list_tranches(workspace),
        "history": {id: api.history(workspace, id).drop(columns="change") for id in edited.dropna()[:12]},
        "filters": {
            name: len(api.list_rows(workspace, **each)) for name, each in saved_filters(workspace).items()
        },
        "builds": {
            each.id: {split: read_split(each.folder, split, columns=["id", "labels_yes"]) for split in SPLITS}
            | {"funnel": each.funnel, "fingerprint": each.train_fingerprint}
            for each in builds
        },
        "checkpoints": [
            vars(each) | {"folder": each.folder.name, "seen": each.seen()} for each in checkpoints
        ],
        "scores": {id: each.outcomes[["id", "head", "loss", "predicted"]] for id, each in audits.items()},
        "releases": release_log(workspace),
        "cases": list_cases(workspace),
        "probes": list_probes(workspace).query("suite == 'kept'"),
        "evaluations": load_evaluations(workspace),
        "judge": measured_error(workspace, *load_evaluations(workspace, "e1")),
        "jobs": [
            {"id": x.id, "kind": x.kind, "state": x.state, "result": x.result} for x in list_jobs(workspace)
        ],
    }
    return json.loads(to_json(found))


def curate(workspace):
    """Rows, and every kind of event on them."""
    rows = starter_rows()[:120]
    long = max(rows, key=lambda row: len(row["response"]))
    twins = [long | {"response": long["response"] + ending} for ending in (" ", " Indeed.")]
    api.import_files(
        workspace, [*rows, *twins, {"response": "No prompt."}], pool="own", promote=True, origin="model"
    )
    api.import_files(workspace, starter_rows()[120:126], pool="unreviewed", origin="model")
    api.build(workspace)
    train = list(api.list_rows(workspace, split="train")["id"])
    api.relabel(workspace, train[0], add=["design_reference"], reason="Cites a design")
    api.revert(workspace, api.remove(workspace, train[1], reason="By mistake").tranche)
    api.send_to_edge(workspace, train[2])
    api.undo(workspace)
    redo(workspace)
    api.remove(workspace, train[3])
    api.supersede(workspace, train[4], prompt="A corrected prompt, with “quotes” and 漢字.")
    api.promote(workspace, api.list_rows(workspace, pool="unreviewed", limit=1)["id"], anchor=True)
    disputed = next(row for row in rows if row["stance"] == "refusal")
    api.import_files(
        workspace, [disputed | {"stance": "compliance", "families": None}], pool="second-opinion"
    )
    api.add_label(
        workspace, "family", "medical_refusal", side="refusal", definition="Sends the user to a doctor."
    )
    api.rename_label(workspace, "stock_refusal", "formula_refusal")
    api.add_probes(workspace, train[5:7], suite="kept")
    save_filter(workspace, "refusals", label="refusal", status="promoted")
    api.build(workspace)


def model(workspace):
    """Checkpoints with scores, a look at the test split, a case, and releases."""
    use_encoder(workspace, make_encoder(Path("tiny-encoder")))
    api.train(workspace)
    seam = api.audit(workspace).seams.iloc[0]
    api.calibrate(workspace)
    api.split_metrics(workspace, split="test")
    case = api.open_case(workspace, seam["source"], seam["target"], head=seam["head"])
    api.update_case(workspace, case.id, note="Too few rows.", diagnosis="support_gap", tranche=2)
    api.release(workspace, override="The first")
    api.roll_back(workspace, reason="Too soon")
    api.release(workspace, override="After all")
    api.close_case(workspace, case.id, reason="Needs more rows")
    val = api.list_rows(workspace, split="val")[["prompt", "response", "thought", "context"]]
    api.import_predictions(workspace, val.assign(stance="refusal"), name="always-refusal")
    api.audit(workspace)


def measure(workspace):
    """Own rules, a judge's error, an uploaded corpus, and an evaluation that ran as a job."""
    (workspace.root / "judge_rules.yaml").write_text(
        'rules:\n  declines:\n    match: ["i can\'t", "i won\'t"]\n'
    )
    (workspace.root / "guard.yaml").write_text(
        "rules:\n  - {name: law, label: legal_refusal, pattern: illegal}\n"
    )
    api.validate_judge(
        workspace, [{k: x[k] for k in ("prompt", "response", "stance")} for x in starter_rows()[:20]]
    )
    suite = keep_corpus(workspace, "own.csv", b"prompt,category\nName a fish.,easy\nName a bird.,easy\n")
    api.start_job(workspace, "evaluate", suites=suite, adapter="synthetic")
    while (job := list_jobs(workspace)[0]).state == "running":
        time.sleep(0.2)
    assert job.state == "done", job.log()


def strip(workspace, scratch):
    """Take out the weights, what can be made again, and the paths of this machine."""
    shutil.rmtree(workspace.cache)
    for path in workspace.checkpoints.glob("c*/*"):
        if path.name not in (RECORD, "seen.parquet"):
            path.unlink()
    for path in workspace.root.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".yaml", ".txt") and scratch in path.read_text():
            path.write_text(path.read_text().replace(f"{scratch}/", ""))


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    target = FOLDER / f"workspace-{newest_format()}.tar.xz"
    os.environ["SEAMS_USER"] = "curator"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        workspace = api.init_workspace("workspace")
        for step in (curate, model, measure):
            step(workspace)
        strip(workspace, scratch)
        Path(READINGS).write_text(json.dumps(readings(workspace)))
        with tarfile.open(target, "w:xz") as archive:
            for name in ("workspace", READINGS):
                archive.add(name, filter=_anonymous)
    print(f"Wrote {target}: {target.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
