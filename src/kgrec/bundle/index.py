"""Searches one of a bundle's FAISS indexes."""

import logging

import faiss

from ..arrays import Floats, Ints
from . import gpu
from .format import Bundle

log = logging.getLogger(__name__)


class VectorIndex:
    def __init__(self, bundle: Bundle, part: str, name: str) -> None:
        self.name = f"{part}.{name}"
        # Mapped, so that worker processes share one copy.
        self._cpu = faiss.read_index(str(bundle.folder / f"{self.name}.faiss"), faiss.IO_FLAG_MMAP_IFC)
        self._gpu = None
        if gpu.usable() and getattr(self._cpu, "nprobe", 1) <= gpu.LARGEST_K:
            try:
                self._gpu = gpu.copy_of(self._cpu)
            except RuntimeError as error:
                self._leave_gpu(error)

    @property
    def device(self) -> str:
        return "cpu" if self._gpu is None else "cuda"

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """Scores and rows, best first, [queries, count]. A short result is padded with row -1.

        There is no way to exclude rows, because a GPU index ignores selectors: ask for more, and filter.
        """
        count = max(1, min(count, self._cpu.ntotal))
        found: tuple[Floats, Ints]
        if count <= gpu.LARGEST_K and self._gpu is not None:
            with gpu.lock:
                try:
                    if self._gpu is not None:
                        found = self._gpu.search(queries, count)
                        return found
                except RuntimeError as error:
                    self._leave_gpu(error)
        found = self._cpu.search(queries, count)
        return found

    def _leave_gpu(self, error: RuntimeError) -> None:
        self._gpu = None
        log.warning("The index %s falls back to the CPU: %s", self.name, " ".join(str(error).split()))
