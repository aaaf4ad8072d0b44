"""Builds a bundle's FAISS indexes. Runs as a program: the folder is its argument, the specs its input."""

import json
import sys
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from kgrec.kernels.arrays import Floats, unit_rows

from .format import IndexSpec, mapped

# Below this many vectors × dimensions, a scan takes under half a millisecond (benchmarks/index.py).
APPROXIMATE_FROM = 4_000_000
LEAST_RECALL = 0.98
RECALL_DEPTH = 100
RECALL_QUERIES = 500


def build(vectors: Floats, queries: Floats, approximate_from: int = APPROXIMATE_FROM) -> tuple[Any, float]:
    """An inner-product index, and the share of the exact top 100 that it finds for such queries."""
    count, dimensions = vectors.shape
    exact = faiss.IndexFlatIP(dimensions)
    exact.add(vectors)
    if vectors.size < approximate_from:
        return exact, 1.0
    # Inverted lists rather than HNSW, which FAISS cannot move to a GPU.
    lists = int(np.sqrt(count))
    index = faiss.IndexIVFFlat(faiss.IndexFlatIP(dimensions), dimensions, lists, faiss.METRIC_INNER_PRODUCT)
    index.cp.max_points_per_centroid = 64
    index.train(vectors)
    index.add(vectors)
    queries = queries[np.random.default_rng(0).permutation(len(queries))[:RECALL_QUERIES]]
    # By score, not by id: users with the same history have the same vector, and any of them is right.
    cut = exact.search(queries, RECALL_DEPTH)[0][:, -1:]
    cut -= 1e-5 * np.abs(cut)
    for index.nprobe in np.unique(np.geomspace(1, max(1, lists // 2), 20).astype(int)).tolist():
        if (recall := float((index.search(queries, RECALL_DEPTH)[0] >= cut).mean())) >= LEAST_RECALL:
            return index, recall
    return exact, 1.0  # probing over half of the lists would save nothing


def _build_file(folder: Path, part: str, name: str, spec: IndexSpec) -> dict[str, Any]:
    vectors = mapped(folder / f"{part}.{spec.vectors}.npy")
    if spec.cosine_over:
        vectors = unit_rows(vectors[:, : spec.cosine_over])
    index, recall = build(vectors, mapped(folder / f"{part}.{spec.queries}.npy") if spec.queries else vectors)
    faiss.write_index(index, str(folder / f"{part}.{name}.faiss"))
    return {"exact": isinstance(index, faiss.IndexFlat), "vectors": index.ntotal, "recall": round(recall, 4)}


if __name__ == "__main__":
    built = {
        f"{part}.{name}": _build_file(Path(sys.argv[1]), part, name, IndexSpec(**spec))
        for part, specs in json.load(sys.stdin).items()
        for name, spec in specs.items()
    }
    json.dump(built, sys.stdout)
