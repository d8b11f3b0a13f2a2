"""A workspace: one folder that is safe to copy or move."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ledger.errors import SeamsError
from ledger.files import read_yaml, validated, write_atomically
from ledger.schema import DEFAULT, Schema, load_schema, schema_file
from ledger.store import migrations
from ledger.store.connection import reading, storage_errors, turn

S = TypeVar("S", bound=BaseModel)


@dataclass(frozen=True)
class Workspace:
    """The folder's layout and settings. It holds no connection, so it is cheap to keep and to pass on."""

    root: Path

    @property
    def database(self) -> Path:
        return self.root / "ledger.duckdb"

    @property
    def schema_path(self) -> Path:
        return self.root / "schema.yaml"

    @property
    def config_path(self) -> Path:
        return self.root / "config.yaml"

    @property
    def decoder_path(self) -> Path:
        return self.root / "decoder.yaml"

    @property
    def builds(self) -> Path:
        return self.root / "builds"

    @property
    def checkpoints(self) -> Path:
        return self.root / "checkpoints"

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    @property
    def cache(self) -> Path:
        """Can be deleted at any time."""
        return self.root / "cache"

    @property
    def schema(self) -> Schema:
        """The label schema as the file has it now."""
        try:
            stamp = self.schema_path.stat()
        except FileNotFoundError:
            raise SeamsError(f"The label schema {self.schema_path} is missing.") from None
        return _cached_schema(self.schema_path, stamp.st_mtime_ns, stamp.st_size, stamp.st_ino)

    def settings(self, section: str, kind: type[S]) -> S:
        """One top-level section of `config.yaml`, with defaults for what it leaves out."""
        config = read_yaml(self.config_path) if self.config_path.exists() else {}
        return validated(kind, config.get(section) or {}, f"{self.config_path}, section '{section}'")

    def save_settings(self, section: str, values: BaseModel) -> None:
        """Replace one section. The others, and the file's comments, stay as they are."""
        from ledger.maintenance.schema_files import dump_document, load_document  # It imports this module.

        config = (load_document(self.config_path) if self.config_path.exists() else None) or {}
        if isinstance(config.get(section), dict):
            stored, fresh = config[section], values.model_dump(mode="json")
            for key in set(stored) - set(fresh):
                del stored[key]
            stored.update(
                {key: value for key, value in fresh.items() if key not in stored or stored[key] != value}
            )
        else:
            config[section] = values.model_dump(mode="json")
        write_atomically(self.config_path, dump_document(config))

    def exclusive(self) -> AbstractContextManager[None]:
        """Keep other threads and processes from changing settings or labels. Do not use the ledger inside."""
        return turn(self.database, shared=False)


@lru_cache(maxsize=8)
def _cached_schema(path: Path, modified: int, size: int, inode: int) -> Schema:
    return load_schema(path)


def locate(path: str | Path | None = None) -> Path:
    """`path`, else `SEAMS_WORKSPACE`, else `./workspace`."""
    return Path(path or os.environ.get("SEAMS_WORKSPACE") or "workspace").expanduser().resolve()


def init_workspace(path: str | Path | None = None, *, schema: str | Path | None = None) -> Workspace:
    """Create a workspace, or open the one that is there. `schema` is a file or a shipped name."""
    workspace = Workspace(locate(path))
    source = schema_file(schema or DEFAULT)
    wanted = load_schema(source)
    if workspace.database.exists():
        if schema and workspace.schema != wanted:
            raise SeamsError(f"{workspace.root} is already a workspace with another schema.")
        return open_workspace(workspace.root)
    if workspace.root.is_file():
        raise SeamsError(f"{workspace.root} is a file. A workspace is a folder.")
    with storage_errors(workspace.root):
        if schema or not workspace.schema_path.exists():
            rules = source.with_suffix(".decoder.yaml")
            if rules.exists():
                write_atomically(workspace.decoder_path, rules.read_text(encoding="utf-8"))
            write_atomically(workspace.schema_path, source.read_text(encoding="utf-8"))
    migrations.create(workspace.database, workspace.schema.model_dump_json())
    return workspace


def open_workspace(path: str | Path | None = None) -> Workspace:
    """Open an existing workspace, migrating it if an older release stored it."""
    from ledger.curation.log import editing, in_step  # That package imports this module.

    workspace = Workspace(locate(path))
    if not workspace.database.exists():
        raise SeamsError(f"No workspace at {workspace.root}. Create one with `seams init`.")
    with reading(workspace.database) as db:
        current = migrations.is_current(db, workspace.database)
        if current and (in_step(db, workspace) or not os.access(workspace.database, os.W_OK)):
            return workspace
    migrations.migrate(workspace.database)
    with editing(workspace):  # Records the schema file, which was edited by hand.
        pass
    return workspace
