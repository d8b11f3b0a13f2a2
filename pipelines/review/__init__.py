"""Reviewing rows: the queues, what is shown of each row, and saving decisions."""
