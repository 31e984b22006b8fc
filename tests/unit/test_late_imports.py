import ast
from pathlib import Path

PLUGINS = Path(__file__).parents[2] / "plugins"


def test_no_function_reaches_a_late_import_through_its_package():
    """In a thread, `import a.b` can return while `a` has no `b` yet. `from a.b import c` is safe."""
    trees = {path: ast.parse(path.read_text()) for path in PLUGINS.rglob("*.py")}
    late = [
        (f"{path.name}:{node.lineno}", alias.name)
        for path, tree in trees.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import)
        for alias in node.names
    ]
    assert late
    assert [place for place, name in late if "." in name] == []
