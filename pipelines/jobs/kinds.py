"""The calls that can run as a job. Each takes the workspace, JSON arguments by name, and `progress`."""

TRAINING_JOBS = ("first_run", "train", "retrain")

KINDS = {
    "first_run": "pipelines.first_run:first_run",
    "import": "pipelines.uploads:import_upload",
    "build": "ledger.building.making:build",
    "train": "pipelines.training.train:train",
    "retrain": "pipelines.training.train:retrain",
    "audit": "pipelines.audit.audit:audit",
    "seam_trend": "pipelines.audit.trend:seam_trend",
    "evidence": "pipelines.forensics.opinion:prepare_evidence",
    "probes": "pipelines.audit.probing:run_probes",
    "split_metrics": "pipelines.audit.evaluation:split_metrics",
    "case_evidence": "pipelines.cases.evidence:gather_evidence",
    "mine_anchors": "pipelines.mining.anchors:mine_anchors",
    "score_pool": "pipelines.mining.readings:score_pool",
    "rollout": "pipelines.rollouts.rollout:rollout",
    "evaluate": "pipelines.evaluation.evaluate:evaluate",
}
