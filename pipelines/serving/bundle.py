"""Joining the model's source files into the one `modeling.py` of an exported folder."""

import ast
from importlib.util import find_spec
from pathlib import Path

# In the order in which they depend on each other.
MODULES = (
    "ledger.thoughts",
    "ledger.text_rules",
    "pipelines.model.layout",
    "pipelines.model.streams",
    "pipelines.model.decoding",
    "pipelines.model.attention",
    "pipelines.model.packed",
    "pipelines.model.kernels",
    "pipelines.model.paths",
    "pipelines.model.modeling",
)

_OPENING = '''"""A classifier exported by Seam Workbench. It needs torch, transformers and numpy.

Load it with `AutoModel.from_pretrained(path, trust_remote_code=True)`, and call `predict`, at the end.
"""
'''
_CLOSING = """# With this, `AutoTokenizer` reads the folder without asking whether to run its code.
AutoConfig.register(SeamConfig.model_type, SeamConfig, exist_ok=True)
"""


def modeling_source() -> str:
    """The modules' own text, less their imports of each other."""
    imports: dict[str, None] = {"from transformers import AutoConfig": None}
    bodies = []
    for module in MODULES:
        spec = find_spec(module)
        assert spec and spec.origin
        source = Path(spec.origin).read_text(encoding="utf-8")
        tree = ast.parse(source)
        found = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports |= {ast.unparse(node): None for node in found if getattr(node, "module", None) not in MODULES}
        body = "\n".join(source.split("\n")[found[-1].end_lineno :]).strip()
        bodies.append(f"# --- {(ast.get_docstring(tree) or '').splitlines()[0]}\n\n{body}\n")
    heading = "\n".join([_OPENING, *sorted(imports, key=lambda line: (line[0] != "i", line)), ""])
    return "\n\n".join([heading, *bodies, _CLOSING])
