import ast
from pathlib import Path

import benchmark
from runs import built_in

ROOT = Path(__file__).parents[1]


def imported_by(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_core_imports_no_plugin():
    assert not [name for name in imported_by("benchmark") if name.startswith("benchmark_plugins")]


def test_built_in_plugins_use_the_public_api_alone():
    used = {name for name in imported_by("plugins") if name.startswith("benchmark.")}
    assert used
    assert used <= {f"benchmark.{name}" for name in benchmark.__all__}


def test_type_checkers_and_python_see_the_same_public_names():
    tree = ast.parse(Path(benchmark.__file__).read_bytes())
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert declared == {name for name in benchmark.__all__ if getattr(benchmark, name)}


def test_the_cores_code_names_no_loss():
    named = set()
    for path in (ROOT / "benchmark").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            words = [getattr(node, field, None) for field in ("value", "id", "attr")]
            named.update(word for word in words if isinstance(word, str))
    assert "hookimpl" in named
    assert not named & set(built_in("losses"))
