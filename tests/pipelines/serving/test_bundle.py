import ast
from collections import Counter

from pipelines.serving.bundle import modeling_source


def test_no_two_joined_modules_define_the_same_name():
    names = Counter()
    for node in ast.parse(modeling_source()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names[node.name] += 1
        elif isinstance(node, ast.Assign):
            names.update(each.id for each in node.targets if isinstance(each, ast.Name))
    assert names["predict"] == 1
    assert [name for name, count in names.items() if count > 1] == []
