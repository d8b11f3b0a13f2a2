"""Builds: immutable train, val, edge and test files made from the ledger.

The names load on first use, so that `ledger.building.folder` can be imported without DuckDB.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.building.catalog import count_builds as count_builds
    from ledger.building.catalog import get_build as get_build
    from ledger.building.catalog import list_builds as list_builds
    from ledger.building.catalog import unbuilt_events as unbuilt_events
    from ledger.building.contents import funnel_reasons as funnel_reasons
    from ledger.building.contents import funnel_stages as funnel_stages
    from ledger.building.contents import label_counts as label_counts
    from ledger.building.explaining import BuildDiff as BuildDiff
    from ledger.building.explaining import Fate as Fate
    from ledger.building.explaining import diff_builds as diff_builds
    from ledger.building.explaining import list_fates as list_fates
    from ledger.building.explaining import why as why
    from ledger.building.exporting import DatasetExport as DatasetExport
    from ledger.building.exporting import export_dataset as export_dataset
    from ledger.building.folder import Build as Build
    from ledger.building.groups import prompt_sides as prompt_sides
    from ledger.building.leakage import find_leaks as find_leaks
    from ledger.building.making import build as build
    from ledger.building.settings import BuildSettings as BuildSettings
    from ledger.building.verifying import verify_builds as verify_builds

_HOMES = {
    "Build": "folder",
    "BuildDiff": "explaining",
    "BuildSettings": "settings",
    "DatasetExport": "exporting",
    "Fate": "explaining",
    "build": "making",
    "count_builds": "catalog",
    "diff_builds": "explaining",
    "export_dataset": "exporting",
    "find_leaks": "leakage",
    "funnel_reasons": "contents",
    "funnel_stages": "contents",
    "get_build": "catalog",
    "label_counts": "contents",
    "list_builds": "catalog",
    "list_fates": "explaining",
    "prompt_sides": "groups",
    "unbuilt_events": "catalog",
    "verify_builds": "verifying",
    "why": "explaining",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
