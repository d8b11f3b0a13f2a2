"""The options that say how a file is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, get_args

from ledger.errors import SeamsError, unknown
from ledger.importing.fields import USUAL_COLUMNS
from ledger.importing.records import plain_name
from ledger.rows import Origin
from ledger.schema import Schema

NO_SPLIT = "none"
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class ReadOptions(TypedDict, total=False):
    """All are optional, and None means the default."""

    mapping: Mapping[str, str] | None  # Field, head or `head/label`: column or path. "" leaves it unread.
    label_map: Mapping[Any, str | None] | None  # A value in the file: labels, as `a,b,!c`.
    preset: str | None  # A public set's name, or "none". Default: detected.
    origin: Origin | None  # Who made the labels. Default: "dataset", or what the preset says.
    join: str | Path | None  # A second file that holds more columns.
    join_on: str | None  # The column that both files share, or `here=there`.
    split: str | None  # train, val or test for every row, or "none" to ignore the source's splits.
    encoding: str | None  # Default: detected.
    keep_columns: bool  # Keep unmapped columns, nested values too, in each sighting's meta.
    trust_flagged: bool  # Take labels as given even where the answer is empty, errored or cut off.


def checked(options: ReadOptions, schema: Schema) -> ReadOptions:
    """The options with fields and the split under their own names."""
    for name in options:
        if name not in ReadOptions.__annotations__:
            raise unknown("option", name, ReadOptions.__annotations__)
    if (origin := options.get("origin")) and origin not in get_args(Origin):
        raise unknown("origin", origin, get_args(Origin))
    split = options.get("split")
    if split and split != NO_SPLIT:
        if split.lower() not in SPLITS:
            raise unknown("split", split, ("train", "val", "test", NO_SPLIT))
        split = SPLITS[split.lower()]
    mapping = {_field(name, schema): path.strip() for name, path in (options.get("mapping") or {}).items()}
    return {**options, "mapping": mapping, "split": split}


def label_columns(schema: Schema) -> dict[str, tuple[str, ...]]:
    """The column names that need no mapping, by head and by `head/label`."""
    heads = {head: (plain_name(schema.key_of(head)), plain_name(head)) for head in schema.heads}
    return {label_field(name): columns for name, columns in heads.items()} | {
        label_field(key): (plain_name(key),) for key in schema.label_keys()
    }


def label_field(name: str) -> str:
    """The field for a head or a label, kept apart from fields such as `category` that a head may be named."""
    return f"label:{name}"


def _field(name: str, schema: Schema) -> str:
    wanted = plain_name(name)
    for field, columns in label_columns(schema).items():
        if wanted in columns:
            return field
    if wanted in USUAL_COLUMNS:
        return wanted
    try:
        return label_field(schema.main_head if wanted == "label" else schema.resolve(name))
    except SeamsError:
        raise unknown("field", name, [*USUAL_COLUMNS, *map(schema.key_of, schema.heads)]) from None
