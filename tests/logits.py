"""Made-up model output, for testing what is done with it."""

import numpy as np

from ledger.schema import load_schema
from pipelines.model.layout import Layout

SCHEMA = load_schema()


def layout(supported=None):
    return Layout(
        SCHEMA.model_dump(), SCHEMA.label_keys() if supported is None else map(SCHEMA.resolve, supported)
    )


def logits(*rows):
    """A line for each {label: logit}. Labels that are not named get -6."""
    keys = SCHEMA.label_keys()
    named = [{SCHEMA.resolve(label): value for label, value in row.items()} for row in rows]
    return np.array([[row.get(key, -6.0) for key in keys] for row in named], dtype=np.float32)
