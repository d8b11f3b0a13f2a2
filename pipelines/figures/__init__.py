"""Plotly figures for the workbench and for notebooks. They suit light and dark backgrounds alike."""

from pipelines.figures.builds import build_funnel, label_distribution
from pipelines.figures.seams import seam_changes, seam_curves, seam_matrix
from pipelines.figures.style import COLOURS, chart_text
from pipelines.figures.training import lineage_graph, loss_curves, metric_curves

__all__ = [
    "COLOURS",
    "build_funnel",
    "chart_text",
    "label_distribution",
    "lineage_graph",
    "loss_curves",
    "metric_curves",
    "seam_changes",
    "seam_curves",
    "seam_matrix",
]
