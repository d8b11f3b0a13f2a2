"""What the gates demand: the section `gates` of config.yaml."""

from pydantic import Field

from ledger.files import Settings
from ledger.workspace import Workspace


class GateSettings(Settings):
    min_rows: int = Field(5, ge=1)  # Fewer are too little evidence.
    extra_errors: int = Field(0, ge=0)  # Allowed on the first head, in each direction.
    broken_probes: int = Field(0, ge=0)  # Allowed in each suite.
    closed_share: float = Field(0.8, gt=0, le=1)  # Of a case's frozen misses.
    noise: float = Field(0.05, gt=0, lt=1)  # A seam is worse if chance explains its growth less often.


def gate_settings(workspace: Workspace) -> GateSettings:
    return workspace.settings("gates", GateSettings)
