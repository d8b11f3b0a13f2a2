"""Comparing checkpoints, the gates, and releases."""
