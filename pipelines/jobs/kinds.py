"""The calls that can run as a job. Each takes the workspace, JSON arguments by name, and `progress`."""

KINDS = {
    "first_run": "pipelines.first_run:first_run",
    "train": "pipelines.training.train:train",
    "retrain": "pipelines.training.train:retrain",
    "audit": "pipelines.audit.audit:audit",
    "probes": "pipelines.audit.probing:run_probes",
    "split_metrics": "pipelines.audit.evaluation:split_metrics",
    "rollout": "pipelines.rollouts.rollout:rollout",
    "evaluate": "pipelines.evaluation.evaluate:evaluate",
}
