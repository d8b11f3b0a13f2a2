"""Scoring validation, and collapsing its errors into seams."""
