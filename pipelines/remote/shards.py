"""Parquet shards, the form in which rows go to another machine and results come back. It needs no ledger."""

import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ledger.errors import SeamsError

ROW_COLUMNS = ["id", "prompt", "response", "thought"]
LARGEST = 4096


def shard_size(rows: int) -> int:
    """Small enough for the progress to move, and for little to be lost with a worker."""
    return min(LARGEST, max(32, rows // 100))


@contextmanager
def scratch(cache: Path) -> Iterator[Path]:
    """A folder for one run's shards."""
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="shards-", dir=cache, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def write_shard(path: Path, columns: Mapping[str, Any], /, **about: Any) -> None:
    """Write it whole or not at all, so that writing it twice does no harm."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    pq.write_table(pa.table(dict(columns), metadata={"seams": json.dumps(about)}), draft, compression="zstd")
    draft.replace(path)


def read_shard(path: Path, columns: list[str]) -> tuple[pa.Table, dict[str, Any]]:
    """These columns, and what `write_shard` was told about them."""
    try:
        with pq.ParquetFile(path) as file:
            about = json.loads((file.schema_arrow.metadata or {}).get(b"seams", b"{}"))
            return file.read(columns).select(columns), about
    except (OSError, ValueError, KeyError) as error:
        cause = " ".join(str(error).split())[:200]
        raise SeamsError(f"{path} is missing, damaged or of another kind: {cause}") from error


def write_rows(folder: Path, frames: Iterable[pd.DataFrame]) -> list[Path]:
    """A shard for each frame."""
    paths: list[Path] = []
    for rows in frames:
        paths.append(folder / f"{len(paths):06}.parquet")
        write_shard(paths[-1], {name: pa.array(list(rows[name]), pa.string()) for name in ROW_COLUMNS})
    return paths


def write_logits(shard: Path, checkpoint: str, ids: list[str], logits: np.ndarray, path: str) -> None:
    columns = {"id": pa.array(ids, pa.string()), "logits": pa.array(list(logits), pa.list_(pa.float32()))}
    write_shard(shard, columns, checkpoint=checkpoint, path=path)


def read_logits(shard: Path) -> tuple[str, list[str], np.ndarray, str]:
    """The checkpoint, the rows' ids, their logits, and how those were computed."""
    table, about = read_shard(shard, ["id", "logits"])
    if not {"checkpoint", "path"} <= set(about):
        raise SeamsError(f"{shard} does not say which checkpoint scored it.")
    logits = np.array(table["logits"].to_pylist(), np.float32)
    return about["checkpoint"], table["id"].to_pylist(), logits, about["path"]
