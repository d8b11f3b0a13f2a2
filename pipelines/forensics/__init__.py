"""Evidence on why a seam exists: attractors, ablation, the MLM lens, and a diagnosis."""
