"""Items' facts, and a ridge regression from them to item vectors, which places items that have no events."""

from collections import Counter

import numpy as np
import scipy.sparse as sp

from kgrec.bundle.format import Part
from kgrec.bundle.item_facts import ATTRIBUTE, attribute_key, entity_key, trained_facts, word_keys
from kgrec.bundle.texts import pack
from kgrec.data.facts import FactScheme
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Array, Floats, offsets_of

MOST_FACTS = 300_000  # the commonest
ITERATIONS = 50
PENALTY = 1.2  # times the mean squared length of an item's features
SIZE_SHARE, LEAST_SIZE_SPREAD = 0.03, 0.5  # the first of that same length


def item_facts(snapshot: Snapshot) -> Part:
    """For the snapshot's items, then for catalogue items without events."""
    scheme = FactScheme.fit(snapshot.item_attributes.values())
    unsold = sorted(snapshot.item_attributes.keys() - set(snapshot.item_ids))
    links: dict[str, dict[str, int]] = {item_id: {} for item_id in (*snapshot.item_ids, *unsold)}
    for item_id, attributes in snapshot.item_attributes.items():
        links[item_id] = dict.fromkeys((attribute_key(*fact) for fact in scheme.facts(attributes)), ATTRIBUTE)
    for item_id, title in snapshot.item_titles.items():
        links[item_id] |= dict.fromkeys(word_keys(title), ATTRIBUTE)
    relations: dict[str, int] = {}
    for head, relation, tail in snapshot.triples:
        code = relations.setdefault(relation, len(relations))
        if head in links:
            links[head][entity_key(tail)] = code
        if tail in links:
            links[tail].setdefault(entity_key(head), code)

    # An attribute value of one item is kept, because the next new item may share it.
    counts = Counter(key for found in links.values() for key in found)
    names = sorted(
        key for key, n in counts.most_common(MOST_FACTS) if n > 1 or not key.startswith(entity_key(""))
    )
    rows = {name: row for row, name in enumerate(names)}
    kept = [[(rows[key], code) for key, code in found.items() if key in rows] for found in links.values()]
    facts, codes = np.array([link for found in kept for link in found], np.int32).reshape(-1, 2).T.copy()
    arrays = {
        **pack("names", names),
        **pack("unsold_ids", unsold),
        "offsets": offsets_of([len(found) for found in kept]),
        "facts": facts,
        "relations": codes,
        "idf": np.log(len(links) / np.bincount(facts, minlength=len(names))).astype(np.float32),
    }
    return Part(arrays, {"buckets": scheme.edges, "relations": list(relations)})


def content_part(facts: Part, kdgat: Part, users_per_item: Array) -> Part:
    """Features are the √IDF of each fact, and the log of their number: well-known items have more.

    An item counts by the root of its users, because a rare item's vector is mostly noise.
    """
    vectors, (offsets, columns, idf) = kdgat.arrays["item_vectors"], trained_facts(facts)
    weights = np.sqrt(users_per_item, dtype=np.float32)
    weights /= weights.mean()
    intercept, roots = weights @ vectors / len(vectors), np.sqrt(weights)[:, None]
    having = sp.csr_array((np.sqrt(idf)[columns], columns, offsets), (len(offsets) - 1, len(idf)))[
        : len(vectors)
    ]
    squared_length = float((having.data**2).sum()) / len(vectors)
    sizes = np.log1p(np.diff(having.indptr), dtype=np.float32)
    size_scale = (SIZE_SHARE * squared_length) ** 0.5 / max(float(sizes.std()), LEAST_SIZE_SPREAD)
    features = sp.hstack([having, sp.csr_array(size_scale * (sizes - sizes.mean())[:, None])], format="csr")
    slopes = ridge((features * roots).tocsr(), (vectors - intercept) * roots, PENALTY * squared_length + 1e-6)
    fitted = {
        "intercept": intercept,
        "projection": np.sqrt(idf)[:, None] * slopes[:-1],
        "size_slope": size_scale * slopes[-1],
        "mean_query": kdgat.arrays["user_vectors"].mean(axis=0),
    }
    return Part(
        {**facts.arrays, **fitted}, {**facts.info, "usual_size": float(sizes.mean()), "mix": (1, 0, 0)}
    )


def ridge(features: sp.csr_array, targets: Floats, penalty: float) -> Floats:
    """W = Xᵀ (X Xᵀ + λI)⁻¹ Y, by conjugate gradients on all columns of Y at once."""
    transposed = features.T.tocsr()
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    size = np.einsum("ij,ij->j", residual, residual)
    for _ in range(ITERATIONS):
        image = features @ (transposed @ direction) + penalty * direction
        step = size / np.maximum(np.einsum("ij,ij->j", direction, image), 1e-20)
        solution += step * direction
        residual -= step * image
        size, before = np.einsum("ij,ij->j", residual, residual), size
        direction = residual + size / np.maximum(before, 1e-20) * direction
    weights: Floats = transposed @ solution
    return weights
