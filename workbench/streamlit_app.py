"""The app: `streamlit run workbench`. The workspace is `SEAMS_WORKSPACE`, or else `./workspace`."""

import sys
from pathlib import Path

# Streamlit puts this folder on the path, and a checkout that is not installed needs its parent.
if (_root := str(Path(__file__).resolve().parents[1])) not in sys.path:
    sys.path.append(_root)

from workbench.parts.frame import run

run()
