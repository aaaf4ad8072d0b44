"""Searches one of a bundle's FAISS indexes."""

import logging
from collections.abc import Iterator
from functools import cached_property

import faiss
import numpy as np

from kgrec.kernels.arrays import Floats, Ints

from . import gpu
from .format import Bundle

SAMPLED = 16  # one vector in so many
# Queries × dimensions from which one matrix product beats a scan for each. FAISS's default is 128,000.
faiss.cvar.distance_compute_blas_threshold = 640
# Each search allocates a block of scores of this shape, and 3 MB more for each block of vectors.
faiss.cvar.distance_compute_blas_query_bs, faiss.cvar.distance_compute_blas_database_bs = 64, 8192

log = logging.getLogger(__name__)


class VectorIndex:
    def __init__(self, bundle: Bundle, part: str, name: str) -> None:
        self.name = f"{part}.{name}"
        # Mapped, so that worker processes share one copy.
        self._cpu = faiss.read_index(str(bundle.folder / f"{self.name}.faiss"), faiss.IO_FLAG_MMAP_IFC)
        self._gpu: gpu.Copy | None = None
        if gpu.usable() and getattr(self._cpu, "nprobe", 1) <= gpu.LARGEST_K:
            try:
                self._gpu = gpu.Copy(self._cpu)
            except RuntimeError as error:
                self._leave_gpu(error)

    @property
    def device(self) -> str:
        return "cpu" if self._gpu is None else "cuda"

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """Scores and rows, best first, [queries, count]. A short result is padded with row -1."""
        count = max(1, min(count, self._cpu.ntotal))
        if count <= gpu.LARGEST_K and (on_gpu := self._gpu) is not None:
            try:
                return on_gpu.search(queries, count)
            except RuntimeError as error:
                self._leave_gpu(error)
        return self._cpu.search(queries, count)

    def range_search(self, queries: Floats, counts: Ints) -> Iterator[tuple[Ints, Ints, Floats, Ints]]:
        """Yield all that scores above a bar which each query's `count` rows will very likely pass.

        Each yield has some queries' positions, and the offsets of their scores and rows. Keeping a long
        result in order takes an exact CPU index longer than the scan. Other indexes yield nothing.
        """
        if self._gpu is not None or not isinstance(self._cpu, faiss.IndexFlat):
            return
        expected, sampled = counts / SAMPLED, np.sort(queries @ self._sample)
        places = np.minimum(expected + 2 * np.sqrt(expected) + 2, sampled.shape[1]).astype(int)
        bars = sampled[np.arange(len(queries)), -places]
        for sign in (1, -1):  # one radius serves queries that are each divided by their bar's size
            if len(positions := np.flatnonzero(sign * bars > 1e-6)):
                scaled = queries[positions] / (sign * bars[positions, None])
                ends, scores, rows = self._cpu.range_search(scaled, sign)
                yield positions, ends.view(np.int64), scores, rows

    @cached_property
    def _sample(self) -> Floats:
        vectors: Floats = self._cpu.reconstruct_batch(np.arange(0, self._cpu.ntotal, SAMPLED))
        return vectors.T

    def _leave_gpu(self, error: RuntimeError) -> None:
        self._gpu = None
        log.warning("The index %s falls back to the CPU: %s", self.name, " ".join(str(error).split()))
