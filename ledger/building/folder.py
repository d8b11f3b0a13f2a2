"""Reading a build's folder. Nothing here needs DuckDB or a workspace, so a copied folder can be used."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.errors import SeamsError, unknown

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

SPLITS = ("train", "val", "edge", "test")
MANIFEST = "manifest.json"
SCHEMA = "schema.yaml"
FATES = "fates.parquet"
CHECKSUMS = "SHA256SUMS"
FILES = (MANIFEST, SCHEMA, FATES, *(f"{split}.parquet" for split in SPLITS))

# Why a row went where it did, in the order that a build asks.
REASONS = {
    "candidate": "It has not been promoted.",
    "removed": "It was removed.",
    "superseded": "A corrected row took its place.",
    "probe": "It is a probe, and probes are in no split.",
    "sent_to_edge": "It was sent to edge.",
    "no_answer": "Its answer is missing, empty or an error.",
    "label_conflict": "Its labels contradict each other or a source.",
    "unlabelled": "It has no label beyond those that rules read from its text.",
    "joins_splits": "Its prompt resembles groups in different splits.",
    "split_conflict": "Its source, or the row it corrects, fixes another split than its prompt's group has.",
    "anchor_held_out": "It is an anchor, but its prompt belongs to val, test or a probe.",
    "probe_prompt": "It shares its prompt with a probe, so it cannot be trained on.",
    "duplicate_conflict": "A duplicate of it has conflicting labels.",
    "exact_duplicate": "Another row has the same text, letter case and spacing aside.",
    "near_duplicate": "Another row has nearly the same text in every stream.",
    "over_cap": "Each of its families is over its cap in train.",
    "anchor": "It is an anchor, which no cap or duplicate displaces.",
    "kept": "It follows its prompt's group.",
}


@dataclass(frozen=True)
class Build:
    """A build's counts, and where its files are."""

    id: str
    train: int
    val: int
    edge: int
    test: int
    train_changed: bool  # Against the newest checkpoint; true when there is none.
    folder: Path
    train_fingerprint: str
    event: int  # The ledger's newest event when it was last asked for.
    funnel: dict[str, int]  # Rows by reason. Every row of the ledger is counted once.
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        ending = "The training set changed." if self.train_changed else "The training set is unchanged."
        return f"Built {self.train:,} train and {self.val:,} val rows. {ending}"


def read_manifest(folder: str | Path) -> dict[str, Any]:
    """A build's id, event, counts, settings, train fingerprint, label counts, funnel and warnings."""
    path = Path(folder) / MANIFEST
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise SeamsError(f"{folder} is not a build: it has no {MANIFEST}.") from None
    except ValueError as error:
        raise SeamsError(f"{path} is damaged: {error}.") from error


def read_split(
    folder: str | Path, split: str, *, columns: Sequence[str] | None = None, ids: Sequence[str] | None = None
) -> "pd.DataFrame":
    """One split's rows, or those among `ids`, by id. Lists are Python lists, and a missing value is None."""
    return _frame(split_table(folder, split, columns), "id", ids)


def split_table(folder: str | Path, split: str, columns: Sequence[str] | None = None) -> "pa.Table":
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    return _read(Path(folder) / f"{split}.parquet", columns)


def split_ids(folder: str | Path, split: str) -> "pa.ChunkedArray":
    return split_table(folder, split, ["id"])["id"]


def read_fates(folder: str | Path, *, reason: str | None = None, limit: int | None = None) -> "pd.DataFrame":
    """Where each row other than a candidate went: row_id, split, reason, group_id, other_row, similarity."""
    return _frame(_read(Path(folder) / FATES, None), "reason", None if reason is None else [reason], limit)


def checksums(folder: Path) -> str:
    """The SHA-256 of each of a build's files, as `sha256sum` prints them."""
    lines = []
    for name in FILES:
        with (folder / name).open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n")
    return "".join(lines)


def _read(path: Path, columns: Sequence[str] | None) -> "pa.Table":
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            return file.read(columns)
    except (FileNotFoundError, pa.ArrowInvalid) as error:
        raise SeamsError(
            f"{path} is missing or damaged. Delete its folder, and the workspace makes it again."
        ) from error


def _frame(
    table: "pa.Table", column: str, among: Sequence[str] | None, limit: int | None = None
) -> "pd.DataFrame":
    import pyarrow as pa
    import pyarrow.compute as pc

    from ledger.building.frames import plain_frame

    if among is not None:
        table = table.filter(pc.is_in(table[column], pa.array(among, pa.string())))
    return plain_frame(table[:limit])
