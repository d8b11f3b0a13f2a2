"""The DuckDB file: its tables, connections and format versions."""
