import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"src/kgrec": "kgrec", "service": "kgrec.service", "training": "kgrec.training"}
FORBIDDEN = {
    "src/kgrec": ("torch", "torch_geometric", "fastapi", "kgrec.service", "kgrec.training"),
    "service": ("torch", "torch_geometric", "kgrec.training", "kgrec.cli"),
    "training": ("fastapi", "faiss", "kgrec.service", "kgrec.cli"),
}


def imports_in(path, package):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", PACKAGES)
def test_imports_point_one_way(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        package = ".".join([PACKAGES[folder], *path.relative_to(ROOT / folder).parts[:-1]])
        if package != "kgrec.cli":  # the command line starts both sides
            for name in imports_in(path, package):
                assert not any(f"{name}.".startswith(f"{banned}.") for banned in FORBIDDEN[folder]), (
                    path,
                    name,
                )


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("kgrec.cli", {"torch", "numpy", "fastapi", "sqlalchemy"}),
        ("kgrec.service.app", {"torch"}),
        ("kgrec.training.worker.loop", {"torch", "faiss"}),
        ("kgrec.training.pipeline", {"faiss", "fastapi", "sqlalchemy", "duckdb"}),
    ],
)
def test_what_a_module_does_not_load(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert module in loaded
    assert not absent & set(loaded)
