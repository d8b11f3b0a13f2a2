"""The public Python API. Every other module is private. docs/api.md describes each name.

    from pipelines import api as seams

    workspace = seams.init_workspace("workspace")
    seams.import_files(workspace, ["answers.csv"], promote=True)
    seams.build(workspace)
    seams.train(workspace)
    print(seams.audit(workspace).seams)

Importing it loads no torch; the calls that need a model do.
"""

from ledger.building import build, diff_builds, export_dataset, find_leaks, list_builds, why
from ledger.checkpoints import get_checkpoint, list_checkpoints
from ledger.curation import (
    Decision,
    decide,
    history,
    list_conflicts,
    list_pools,
    list_rows,
    list_tranches,
    promote,
    redo,
    relabel,
    remove,
    revert,
    send_to_edge,
    supersede,
    undo,
)
from ledger.errors import SeamsError
from ledger.importing import fetch_dataset, import_files, preview_import
from ledger.maintenance import (
    add_label,
    backup,
    check_workspace,
    export_events,
    import_events,
    merge_labels,
    rename_label,
    run_sql,
)
from ledger.probes import add_probes, list_probes, remove_probes
from ledger.starter import import_starter
from ledger.workspace import Workspace, init_workspace, open_workspace
from pipelines.audit.audit import audit
from pipelines.audit.calibration import calibrate, rule_effects
from pipelines.audit.evaluation import export_predictions, split_metrics
from pipelines.audit.probing import run_probes
from pipelines.cases.cases import close_case, open_case, update_case
from pipelines.cases.evidence import gather_evidence
from pipelines.cases.reaudit import reaudit
from pipelines.cases.report import export_case
from pipelines.evaluation.comparing import compare_evaluations
from pipelines.evaluation.evaluate import evaluate
from pipelines.evaluation.reproducing import reproduce
from pipelines.figures import loss_curves, seam_matrix
from pipelines.first_run import first_run
from pipelines.forensics.ablation import ablate, what_if
from pipelines.forensics.attractors import attractors
from pipelines.forensics.diagnosis import diagnose
from pipelines.forensics.fixes import apply_fix
from pipelines.forensics.health import mlm_health
from pipelines.forensics.lens import lens
from pipelines.forensics.pooled_ablation import ablate_seam
from pipelines.gating.comparing import compare_checkpoints
from pipelines.gating.gates import run_gates
from pipelines.gating.releasing import release, roll_back
from pipelines.jobs.control import cancel_job, list_jobs, retry_job, start_job
from pipelines.judges import make_judge
from pipelines.judges.files import judge_file
from pipelines.judges.validating import validate_judge
from pipelines.mining.anchors import mine_anchors
from pipelines.mining.finding import find_disputed, find_similar, find_unsure
from pipelines.mining.guard import guard, split_tranche
from pipelines.mining.readings import score_pool
from pipelines.mining.suggesting import accept_rows
from pipelines.rollouts.rollout import rollout
from pipelines.serving.exporting import export_model, import_model
from pipelines.serving.foreign import import_predictions
from pipelines.serving.predicting import predict, predict_file
from pipelines.status import status
from pipelines.training.train import retrain, train

__all__ = [
    "Decision",
    "SeamsError",
    "Workspace",
    "ablate",
    "ablate_seam",
    "accept_rows",
    "add_label",
    "add_probes",
    "apply_fix",
    "attractors",
    "audit",
    "backup",
    "build",
    "calibrate",
    "cancel_job",
    "check_workspace",
    "close_case",
    "compare_checkpoints",
    "compare_evaluations",
    "decide",
    "diagnose",
    "diff_builds",
    "evaluate",
    "export_case",
    "export_dataset",
    "export_events",
    "export_model",
    "export_predictions",
    "fetch_dataset",
    "find_disputed",
    "find_leaks",
    "find_similar",
    "find_unsure",
    "first_run",
    "gather_evidence",
    "get_checkpoint",
    "guard",
    "history",
    "import_events",
    "import_files",
    "import_model",
    "import_predictions",
    "import_starter",
    "init_workspace",
    "judge_file",
    "lens",
    "list_builds",
    "list_checkpoints",
    "list_conflicts",
    "list_jobs",
    "list_pools",
    "list_probes",
    "list_rows",
    "list_tranches",
    "loss_curves",
    "make_judge",
    "merge_labels",
    "mine_anchors",
    "mlm_health",
    "open_case",
    "open_workspace",
    "predict",
    "predict_file",
    "preview_import",
    "promote",
    "reaudit",
    "redo",
    "relabel",
    "release",
    "remove",
    "remove_probes",
    "rename_label",
    "reproduce",
    "retrain",
    "retry_job",
    "revert",
    "roll_back",
    "rollout",
    "rule_effects",
    "run_gates",
    "run_probes",
    "run_sql",
    "score_pool",
    "seam_matrix",
    "send_to_edge",
    "split_metrics",
    "split_tranche",
    "start_job",
    "status",
    "supersede",
    "train",
    "undo",
    "update_case",
    "validate_judge",
    "what_if",
    "why",
]
