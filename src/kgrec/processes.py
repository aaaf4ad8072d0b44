"""Calls a function in a new process. torch and FAISS each bring an OpenMP runtime, and can crash in one."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from .errors import KgrecError, Unavailable
from .startup import heavy_imports


def call(function: str, *arguments: object, threads: int | None = None) -> Any:
    """Return the result of `module:function`, or raise its error. The caller never imports that module.

    Unlike multiprocessing, this does not run the caller's script again, so a script needs no main guard.
    """
    limits = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads)) if threads else {}
    with tempfile.TemporaryDirectory(prefix="kgrec-") as folder:
        result = Path(folder, "result")
        child = subprocess.run(
            [sys.executable, "-P", "-m", "kgrec.processes", function, result],
            input=pickle.dumps(arguments),
            capture_output=True,
            env=os.environ | limits,
        )
        if child.returncode:
            cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(
                f"{function} failed: {cause or f'its process ended with status {child.returncode}'}"
            )
        outcome = pickle.loads(result.read_bytes())
    if isinstance(outcome, KgrecError):
        raise outcome
    return outcome


if __name__ == "__main__":
    with heavy_imports():
        called = resolve_name(sys.argv[1])
    try:
        returned = called(*pickle.load(sys.stdin.buffer))
    except KgrecError as error:
        returned = error
    Path(sys.argv[2]).write_bytes(pickle.dumps(returned))
