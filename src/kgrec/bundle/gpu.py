"""FAISS on a GPU, where there is one. Runs as a program to try a search out of harm's way."""

import logging
import subprocess
import sys
import threading
from functools import cache
from typing import Any

import faiss
import numpy as np

from kgrec.kernels.arrays import Floats, Ints

LARGEST_K = 2048  # of results, and of lists probed
SCRATCH_BYTES = 128 << 20
PROBE_SECONDS = 120

log = logging.getLogger(__name__)
# GPU indexes share one set of resources, on which not even searches are thread-safe. The collector may free
# an index on a thread that holds the lock already.
lock = threading.RLock()


@cache
def usable() -> bool:
    """A CUDA error can abort the process instead of raising, even in counting GPUs, so a child goes first."""
    if not hasattr(faiss, "StandardGpuResources"):  # faiss-cpu
        return False
    try:
        command = [sys.executable, "-m", "kgrec.bundle.gpu"]
        subprocess.run(command, check=True, capture_output=True, timeout=PROBE_SECONDS)
    except subprocess.SubprocessError as error:
        log.warning("FAISS finds no GPU that it can use, so searches run on the CPU: %s", error)
        return False
    return True


@cache
def _resources() -> Any:
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(SCRATCH_BYTES)
    return resources


class Copy:
    """This is an index's copy on the GPU. It is made, searched and freed under the lock."""

    def __init__(self, index: Any) -> None:
        with lock:
            self._index: Any = faiss.index_cpu_to_gpu(_resources(), 0, index)

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        with lock:
            return self._index.search(queries, count)

    def __del__(self) -> None:
        with lock:
            self._index = None


if __name__ == "__main__":
    vectors = np.eye(8, dtype=np.float32)
    on_cpu = faiss.IndexFlatIP(8)
    on_cpu.add(vectors)
    sys.exit(Copy(on_cpu).search(vectors, 1)[1].ravel().tolist() != list(range(8)))
