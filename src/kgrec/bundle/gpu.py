"""FAISS on a GPU, where there is one. Runs as a program to try a search out of harm's way."""

import logging
import subprocess
import sys
import threading
from functools import cache
from typing import Any

import faiss
import numpy as np

LARGEST_K = 2048  # of results, and of lists probed
SCRATCH_BYTES = 128 << 20
PROBE_SECONDS = 120

log = logging.getLogger(__name__)
# GPU indexes share one set of resources, on which not even searches are thread-safe.
lock = threading.Lock()


@cache
def usable() -> bool:
    """A CUDA error can abort the process instead of raising, so a child goes first."""
    if faiss.get_num_gpus() == 0:
        return False
    try:
        command = [sys.executable, "-m", "kgrec.bundle.gpu"]
        subprocess.run(command, check=True, capture_output=True, timeout=PROBE_SECONDS)
    except subprocess.SubprocessError as error:
        log.warning("FAISS sees a GPU but cannot use it, so searches run on the CPU: %s", error)
        return False
    return True


@cache
def _resources() -> Any:
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(SCRATCH_BYTES)
    return resources


def copy_of(index: Any) -> Any:
    with lock:
        return faiss.index_cpu_to_gpu(_resources(), 0, index)


if __name__ == "__main__":
    vectors = np.eye(8, dtype=np.float32)
    on_cpu = faiss.IndexFlatIP(8)
    on_cpu.add(vectors)
    sys.exit(copy_of(on_cpu).search(vectors, 1)[1].ravel().tolist() != list(range(8)))
