"""What each process loads. `make lint` holds the layers."""

import subprocess
import sys

import pytest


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
