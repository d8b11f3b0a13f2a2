"""Values from any container as plain JSON."""

import json
import math
from typing import Any

from ledger.importing.records import EXCERPT_CHARS, MAX_DEPTH, TOO_DEEP, BadRow
from ledger.importing.rowmaking import mend_surrogates


def storable(value: Any, levels: int = MAX_DEPTH) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else mend_surrogates(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if levels == 0:
        raise BadRow(TOO_DEEP)
    if isinstance(value, dict):
        return {str(key): storable(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, levels - 1) for item in value]
    return f"({len(value):,} bytes)" if isinstance(value, bytes) else str(value)


def excerpt(data: dict[str, Any]) -> str:
    """A record's opening, for the file of rejected rows."""
    try:
        return json.dumps(storable(data), ensure_ascii=False)[:EXCERPT_CHARS]
    except BadRow:
        return ""
