"""Read-only SQL for people."""

import threading
from typing import TYPE_CHECKING

import duckdb

from ledger.errors import SeamsError
from ledger.store.connection import reading
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

VIEWS = {
    "rows": "Each row's texts and flags",
    "row_state": "Each row's current status and labels",
    "row_labels": "A line for each row and known label",
    "sightings": "Where each row was seen: pool, file, line, metadata",
    "events": "Every event, with who, when and why",
    "tranches": "Events made together",
    "newest_build_rows": "Each row's split in the newest build",
}
"""What a query can count on. The other tables may change between releases."""


def run_sql(workspace: Workspace, query: str, *, timeout: float = 60) -> "pd.DataFrame":
    """The result of one DuckDB query over the `VIEWS`. It can change nothing, and reads no other file.

    Edits wait for it, so it is stopped after `timeout` seconds.
    """
    import pandas as pd  # Before the lock, which others wait for.

    with reading(workspace.database) as db:
        db.execute("SET enable_external_access = false; SET lock_configuration = true")
        alarm = threading.Timer(timeout, db.interrupt)
        alarm.start()
        try:
            statements = db.extract_statements(query)
            readers = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
            if len(statements) != 1 or statements[0].type not in readers:
                raise SeamsError(
                    "Give one query that only reads, such as SELECT. The ledger is read-only here."
                )
            result: pd.DataFrame = db.execute(statements[0]).df()
            return result
        except duckdb.InterruptException:
            raise SeamsError(f"The query was stopped after {timeout:g} seconds. Raise the timeout.") from None
        except duckdb.PermissionException:
            raise SeamsError("A query can read the ledger's views, and no file.") from None
        except duckdb.Error as error:
            raise SeamsError(" ".join(str(error).partition("\nLINE")[0].split())) from error
        finally:
            alarm.cancel()
            alarm.join()


def list_views(workspace: Workspace) -> "pd.DataFrame":
    """The views that `run_sql` documents, with their columns."""
    import pandas as pd

    query = "SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns() GROUP BY ALL"
    columns = dict(run_sql(workspace, query).itertuples(index=False))
    lines = [(name, about, list(columns[name])) for name, about in VIEWS.items()]
    return pd.DataFrame(lines, columns=["view", "holds", "columns"])
