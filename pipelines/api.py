"""The public Python API. Every other module is private. docs/api.md describes each name.

    from pipelines import api as seams

    workspace = seams.init_workspace("workspace")
    seams.import_files(workspace, "answers.csv", promote=True)  # or a DataFrame, or a data set
    seams.build(workspace)
    seams.train(workspace)
    seams.plot_seams(seams.audit(workspace))

Importing it loads no torch; the calls that need a model do. Later releases only add to it.
"""

from ledger.building import build, diff_builds, export_dataset, list_builds, why
from ledger.curation import (
    history,
    list_pools,
    list_rows,
    list_tranches,
    promote,
    relabel,
    remove,
    revert,
    send_to_edge,
    supersede,
)
from ledger.curation.filters import save_filter
from ledger.errors import SeamsError
from ledger.importing import import_files, preview_import
from ledger.maintenance import add_label, list_labels, merge_labels, rename_label, run_sql
from ledger.maintenance.vocabulary import define_label
from ledger.probes import add_probes, remove_probes
from ledger.starter import import_starter
from ledger.workspace import Workspace, init_workspace, open_workspace
from pipelines.audit.audit import audit
from pipelines.audit.calibration import calibrate, rule_effects
from pipelines.audit.evaluation import split_metrics
from pipelines.audit.probing import run_probes
from pipelines.audit.trend import seam_trend
from pipelines.cases.cases import close_case, open_case, update_case
from pipelines.cases.reaudit import reaudit
from pipelines.cases.report import export_case
from pipelines.evaluation.comparing import compare_evaluations
from pipelines.evaluation.evaluate import evaluate
from pipelines.forensics.ablation import ablate, what_if
from pipelines.forensics.attractors import attractors
from pipelines.forensics.concepts import read_concept
from pipelines.forensics.diagnosis import diagnose
from pipelines.forensics.fixes import apply_fix
from pipelines.forensics.lens import lens
from pipelines.forensics.pooled_ablation import ablate_seam
from pipelines.gating.comparing import compare_checkpoints
from pipelines.gating.gates import run_gates
from pipelines.gating.releasing import list_releases, release, roll_back
from pipelines.jobs.control import cancel_job, start_job
from pipelines.judges import make_judge
from pipelines.judges.validating import validate_judge
from pipelines.mining.anchors import mine_anchors
from pipelines.mining.finding import find_disputed, find_similar, find_unsure
from pipelines.mining.guard import guard, split_tranche
from pipelines.mining.readings import score_pool
from pipelines.mining.suggesting import accept_rows
from pipelines.notebook import display as _display
from pipelines.notebook.plots import plot_ablation, plot_lens, plot_rates, plot_seams, plot_training
from pipelines.notebook.tables import (
    bulk_edit,
    judge,
    list_cases,
    list_checkpoints,
    list_jobs,
    list_rates,
    load_build,
    predict,
    settings,
)
from pipelines.remote.packing import pack_scoring, pack_training
from pipelines.remote.unpacking import unpack
from pipelines.review.queues import list_queue
from pipelines.rollouts.rollout import rollout
from pipelines.serving.exporting import export_model
from pipelines.serving.foreign import import_predictions
from pipelines.status import status
from pipelines.training.train import retrain, train

__all__ = [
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
    "build",
    "bulk_edit",
    "calibrate",
    "cancel_job",
    "close_case",
    "compare_checkpoints",
    "compare_evaluations",
    "define_label",
    "diagnose",
    "diff_builds",
    "evaluate",
    "export_case",
    "export_dataset",
    "export_model",
    "find_disputed",
    "find_similar",
    "find_unsure",
    "guard",
    "history",
    "import_files",
    "import_predictions",
    "import_starter",
    "init_workspace",
    "judge",
    "lens",
    "list_builds",
    "list_cases",
    "list_checkpoints",
    "list_jobs",
    "list_labels",
    "list_pools",
    "list_queue",
    "list_rates",
    "list_releases",
    "list_rows",
    "list_tranches",
    "load_build",
    "make_judge",
    "merge_labels",
    "mine_anchors",
    "open_case",
    "open_workspace",
    "pack_scoring",
    "pack_training",
    "plot_ablation",
    "plot_lens",
    "plot_rates",
    "plot_seams",
    "plot_training",
    "predict",
    "preview_import",
    "promote",
    "read_concept",
    "reaudit",
    "relabel",
    "release",
    "remove",
    "remove_probes",
    "rename_label",
    "retrain",
    "revert",
    "roll_back",
    "rollout",
    "rule_effects",
    "run_gates",
    "run_probes",
    "run_sql",
    "save_filter",
    "score_pool",
    "seam_trend",
    "send_to_edge",
    "settings",
    "split_metrics",
    "split_tranche",
    "start_job",
    "status",
    "supersede",
    "train",
    "unpack",
    "update_case",
    "validate_judge",
    "what_if",
    "why",
]

_display.display_as_html([globals()[name] for name in __all__])
