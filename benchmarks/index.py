"""Exact against approximate search, by catalogue size: the measurement behind `APPROXIMATE_FROM`.

Larger catalogues are made from a trained model's item vectors by adding noisy copies.
"""

import argparse
import time

import faiss
import numpy as np

from kgrec.bundle import indexing
from kgrec.files.exporting import active_embeddings
from kgrec.settings import load_settings
from kgrec.store.database import Database

parser = argparse.ArgumentParser(description=__doc__ + "The model is the active one in KGREC_HOME.")
parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 5_000, 10_000, 25_000, 50_000, 200_000])
arguments = parser.parse_args()
settings = load_settings()
embeddings, random = active_embeddings(Database.open(settings), settings), np.random.default_rng(0)
items, users = (random.permutation(embeddings[kind][1]) for kind in ("item", "user"))
faiss.omp_set_num_threads(1)


def microseconds(index, queries):
    start = time.perf_counter()
    for query in queries:
        index.search(query[None], 150)
    return (time.perf_counter() - start) / len(queries) * 1e6


for size in arguments.sizes:
    vectors = np.resize(items, (size, items.shape[1]))
    copies = vectors[len(items) :]
    copies += 0.5 * items.std(axis=0) * random.standard_normal(copies.shape, dtype=np.float32)
    tuning, unseen = users[300:], users[:300]
    exact, _ = indexing.build(vectors, tuning, approximate_from=2**62)
    approximate, _ = indexing.build(vectors, tuning, approximate_from=0)
    pairs = zip(exact.search(unseen, 100)[1], approximate.search(unseen, 100)[1], strict=True)
    recall = np.mean([len({*right} & {*found}) for right, found in pairs]) / 100
    print(
        f"{size:>7,} × {items.shape[1]}: exact {microseconds(exact, unseen):,.0f} µs, "
        f"{type(approximate).__name__} {microseconds(approximate, unseen):,.0f} µs, "
        f"recall on other users {recall:.3f}"
    )
