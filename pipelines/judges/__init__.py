"""Judges say whether an answer refused: by rules, by the workspace's classifier, or by asking an LLM."""

from pipelines.judges.base import Judge, Verdict
from pipelines.judges.choosing import JUDGES, make_judge
from pipelines.judges.measured import Confusion, judge_error

__all__ = ["JUDGES", "Confusion", "Judge", "Verdict", "judge_error", "make_judge"]
