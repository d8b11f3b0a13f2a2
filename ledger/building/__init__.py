"""Builds: immutable train, val, edge and test files made from the ledger.

The names load on first use, so that `ledger.building.folder` can be imported without DuckDB.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.building.catalog import get_build as get_build
    from ledger.building.catalog import list_builds as list_builds
    from ledger.building.catalog import unbuilt_events as unbuilt_events
    from ledger.building.folder import Build as Build
    from ledger.building.groups import prompt_sides as prompt_sides
    from ledger.building.making import build as build
    from ledger.building.settings import BuildSettings as BuildSettings

_HOMES = {
    "Build": "folder",
    "BuildSettings": "settings",
    "build": "making",
    "get_build": "catalog",
    "list_builds": "catalog",
    "prompt_sides": "groups",
    "unbuilt_events": "catalog",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
