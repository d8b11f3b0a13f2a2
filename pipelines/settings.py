"""Reading and changing a workspace's settings, so that two editors never overwrite each other."""

from collections.abc import Mapping
from typing import Any

from ledger.building import BuildSettings
from ledger.errors import SeamsError, unknown
from ledger.files import Settings, validated
from ledger.workspace import Workspace
from pipelines.audit.decoder import Decoder, load_decoder, save_decoder
from pipelines.gating.settings import GateSettings

SECTIONS: dict[str, type[Settings]] = {"build": BuildSettings, "gates": GateSettings, "decoder": Decoder}


def get_settings(workspace: Workspace, section: str) -> Any:
    """The settings of `build`, `gates` or `decoder`, with defaults for what the files leave out."""
    if section not in SECTIONS:
        raise unknown("section", section, SECTIONS)
    return load_decoder(workspace) if section == "decoder" else workspace.settings(section, SECTIONS[section])


def change_settings(
    workspace: Workspace, section: str, changes: Mapping[str, Any], *, seen: Settings | None = None
) -> Any:
    """Validate and save some keys of a section, and return the whole.

    A dotted key such as `caps.LABEL` reaches into a table, where None takes the entry out. `seen` is the
    section as the caller read it: if it has changed since, nothing is saved.
    """
    with workspace.exclusive():
        now = get_settings(workspace, section)
        if seen is not None and now != seen:
            raise SeamsError(
                f"The {section} settings were changed elsewhere since they were shown, so nothing was saved. "
                "Look at them as they are now, and make your change again."
            )
        data = now.model_dump(mode="json")
        for key, value in changes.items():
            _put(data, key, value, depth={"caps": 1, "thresholds": 2}.get(key.partition(".")[0], 0))
        changed = validated(SECTIONS[section], data, "Nothing was saved")
        if isinstance(changed, BuildSettings):
            changed.capped_labels(workspace.schema)  # Refuses a label or head that is not there.
        if isinstance(changed, Decoder):
            save_decoder(workspace, changed)
        else:
            workspace.save_settings(section, changed)
    return changed


def _put(data: dict[str, Any], key: str, value: Any, depth: int) -> None:
    *tables, last = key.split(".", depth)  # The rest is a label, which may hold dots itself.
    for name in tables:
        data = data.get(name, {}) if value is None else data.setdefault(name, {})
    if tables and value is None:
        data.pop(last, None)
    else:
        data[last] = value
