"""Arrow tables as DataFrames of plain Python values."""

import pandas as pd
import pyarrow as pa


def plain_frame(table: pa.Table) -> pd.DataFrame:
    """`table` with lists as lists and missing text as None, where pandas would give arrays and NaN."""

    def series(column: pa.ChunkedArray) -> pd.Series:
        if pa.types.is_boolean(column.type) or pa.types.is_floating(column.type):
            return column.to_pandas()
        if pa.types.is_integer(column.type) and not column.null_count:
            return column.to_pandas()
        return pd.Series(column.to_pylist(), dtype=object)

    return pd.DataFrame({name: series(table[name]) for name in table.column_names})
