"""The workspace on disk: rows, pools, events, builds and scores, in DuckDB."""
