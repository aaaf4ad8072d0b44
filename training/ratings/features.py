"""What is known of items and users besides ratings, as sparse rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from kgrec.data.facts import FactScheme
from kgrec.kernels.arrays import Array, Floats, offsets_of
from kgrec.rating.raters import Traits

from .data import RatingData

FEWEST_SHARING = 5  # users; a rarer trait teaches nothing, and could identify someone
MOST_TRAITS = 2_000
ERAS = 12


class Features(NamedTuple):
    traits: list[list[int]]  # each user's rows of `Traits`
    trait_count: int
    facts: tuple[Any, Any]  # [items, facts], of attributes and of triples
    # What serving needs of them.
    arrays: dict[str, Array]
    info: dict[str, Any]


def side_features(data: RatingData, triples: Sequence[tuple[str, str, str]]) -> Features:
    scheme = FactScheme.fit(data.user_attributes)
    counts = Counter(fact for attributes in data.user_attributes for fact in scheme.facts(attributes))
    common = [fact for fact, count in counts.most_common(MOST_TRAITS) if count >= FEWEST_SHARING]
    median_times = data.log.events.timestamps[(data.log.offsets[:-1] + data.log.offsets[1:]) // 2]
    eras = _eras(median_times)
    traits = Traits(scheme.edges, common, eras)
    of_users = list(map(traits.of, data.user_attributes, median_times.tolist()))
    facts = _item_facts(data, triples)
    graph = _unit_length(sp.hstack(facts, format="csr"))
    arrays = {
        "eras": eras,
        "fact_offsets": graph.indptr.astype(np.int64),
        "facts": graph.indices.astype(np.uint32),
        "fact_weights": graph.data,
    }
    return Features(of_users, len(traits), facts, arrays, {"trait_edges": scheme.edges, "traits": common})


def _item_facts(data: RatingData, triples: Sequence[tuple[str, str, str]]) -> tuple[Any, Any]:
    scheme = FactScheme.fit(data.item_attributes)
    # By entity alone, since a graph often states one fact under a relation and its inverse.
    # An item that is linked to another counts as a fact of itself too, so that the two share one.
    linked: dict[str, dict[str, None]] = {item_id: {} for item_id in data.item_ids}
    for head, _, tail in triples:
        for item_id, entity in ((head, tail), (tail, head)):
            if item_id in linked:
                linked[item_id] |= {entity: None} | ({item_id: None} if entity in linked else {})
    attributes = [scheme.facts(attributes) for attributes in data.item_attributes]
    return _by_rarity(attributes), _by_rarity([list(entities) for entities in linked.values()])


def _by_rarity(facts: Sequence[Sequence[Hashable]]) -> Any:
    """Return the facts that some but not all items share, weighted by inverse document frequency."""
    counts = Counter(fact for row in facts for fact in row)
    shared = {fact: count for fact, count in counts.items() if 1 < count < len(facts)}
    columns = {fact: column for column, fact in enumerate(shared)}
    matrix = indicators([[columns[fact] for fact in row if fact in columns] for row in facts], len(columns))
    matrix.data *= np.log(len(facts) / np.array(list(shared.values())))[matrix.indices]
    return _unit_length(matrix)


def indicators(rows: Sequence[Sequence[int]], width: int) -> Any:
    columns = np.array([column for row in rows for column in row], np.int32)
    parts = np.ones(len(columns), np.float32), columns, offsets_of([len(row) for row in rows])
    return sp.csr_array(parts, shape=(len(rows), width))


def _unit_length(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    scaled = matrix.tocsr(copy=True)
    scaled.data /= np.repeat(lengths, np.diff(scaled.indptr))
    return scaled


def _eras(median_times: Floats) -> Floats:
    """Return times that divide the users into equal groups by when they rated."""
    dated = median_times[~np.isnan(median_times)]
    return np.unique(np.quantile(dated, np.arange(1, ERAS) / ERAS)) if len(dated) else dated
