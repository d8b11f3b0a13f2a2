"""Prompts go to a language model, and its answers into a pool."""
