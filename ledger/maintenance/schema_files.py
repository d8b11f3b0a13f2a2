"""Editing the YAML files that name labels, with their comments and layout kept."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ledger.curation.log import pending
from ledger.files import read_yaml, write_atomically
from ledger.schema import Schema, split_key
from ledger.workspace import Workspace


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.version = (1, 1)  # As PyYAML reads them: `yes` needs quotes to be a word.
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def load_document(path: Path) -> Any:
    read_yaml(path)  # For its error messages.
    return _yaml().load(path.read_bytes())


def dump_document(document: Any) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue().replace("%YAML 1.1\n---\n", "", 1)


def stage(workspace: Workspace, document: Any, schema: Schema, renames: Mapping[str, str]) -> None:
    """Write the next versions of the files. They take effect once the ledger has recorded `schema`."""
    drafts = {workspace.schema_path: dump_document(document)}
    for path in (workspace.decoder_path, workspace.config_path):
        if renames and path.exists() and (settings := load_document(path)):
            before = dump_document(settings)
            for old, new in renames.items():
                # In config.yaml labels are only ever keys, below a section and a setting.
                _follow(settings, old, new, schema, values=path == workspace.decoder_path, depth=0)
            if (after := dump_document(settings)) != before:
                drafts[path] = after
    for path, text in drafts.items():
        write_atomically(pending(path), text)


def rename_key(mapping: Any, old: str, new: str) -> None:
    """Give an entry another key in its place. If that key is taken, its own entry stands."""
    place, comment = list(mapping).index(old), mapping.ca.items.get(old)
    value = mapping.pop(old)
    if new not in mapping:
        mapping.insert(place, new, value)
        if comment:
            mapping.ca.items[new] = comment


def _follow(node: Any, old: str, new: str, schema: Schema, *, values: bool, depth: int) -> None:
    head = split_key(old)[0]
    words = {old: new, split_key(old)[1]: split_key(new)[1]}
    if isinstance(node, dict) and node.get("head", head) == head:
        for key, value in list(node.items()):
            if isinstance(value, str):
                if values and value in words and key not in ("name", "kind", "head"):
                    node[key] = words[value]
            elif key == head or key not in schema.heads:
                _follow(value, old, new, schema, values=values, depth=depth + 1)
            if depth >= 2 and key in words:
                rename_key(node, key, words[key])
    elif isinstance(node, list):
        for place in reversed(range(len(node))):
            item = node[place]
            if not isinstance(item, str):
                _follow(item, old, new, schema, values=values, depth=depth + 1)
            elif values and item in words:
                if words[item] in node:
                    del node[place]
                else:
                    node[place] = words[item]
