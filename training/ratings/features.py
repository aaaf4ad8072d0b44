"""What is known of items and users besides ratings, as sparse rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from kgrec.arrays import Floats, offsets_of
from kgrec.facts import FactScheme
from kgrec.history import Log

from .data import RatingData

FEWEST_SHARING = 5  # users; a rarer trait teaches nothing, and could identify someone
MOST_TRAITS = 2_000
ERAS = 12


def item_facts(data: RatingData, triples: Sequence[tuple[str, str, str]]) -> tuple[Any, Any]:
    """[items, facts] from attributes, and from the graph's triples. Only facts that items share."""
    scheme = FactScheme.fit(data.item_attributes)
    # By entity alone, since a graph often states one fact under a relation and its inverse.
    linked: dict[str, dict[str, None]] = {item_id: {} for item_id in data.item_ids}
    for head, _, tail in triples:
        for item_id, entity in ((head, tail), (tail, head)):
            if item_id in linked:
                linked[item_id] |= {entity: None} | ({item_id: None} if entity in linked else {})
    attributes = [scheme.facts(attributes) for attributes in data.item_attributes]
    return _by_rarity(attributes), _by_rarity([list(entities) for entities in linked.values()])


def _by_rarity(facts: Sequence[Sequence[Hashable]]) -> Any:
    counts = Counter(fact for row in facts for fact in row)
    shared = {fact: count for fact, count in counts.items() if 1 < count < len(facts)}
    columns = {fact: column for column, fact in enumerate(shared)}
    matrix = indicators([[columns[fact] for fact in row if fact in columns] for row in facts], len(columns))
    matrix.data *= np.log(len(facts) / np.array(list(shared.values())))[matrix.indices]
    return unit_length(matrix)


def indicators(rows: Sequence[Sequence[int]], width: int) -> Any:
    columns = np.array([column for row in rows for column in row], np.int32)
    parts = np.ones(len(columns), np.float32), columns, offsets_of([len(row) for row in rows])
    return sp.csr_array(parts, shape=(len(rows), width))


def unit_length(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    scaled = matrix.tocsr(copy=True)
    scaled.data /= np.repeat(lengths, np.diff(scaled.indptr))
    return scaled


def user_traits(data: RatingData) -> tuple[dict[str, list[float]], list[tuple[str, str]], Floats]:
    """What `Traits` is made from: the buckets of numbers, the common facts, and when each era ends."""
    scheme = FactScheme.fit(data.user_attributes)
    counts = Counter(fact for attributes in data.user_attributes for fact in scheme.facts(attributes))
    common = [fact for fact, count in counts.most_common(MOST_TRAITS) if count >= FEWEST_SHARING]
    return scheme.edges, common, _eras(data.log)


def _eras(log: Log) -> Floats:
    middles = log.events.timestamps[(log.offsets[:-1] + log.offsets[1:]) // 2]
    dated = middles[~np.isnan(middles)]
    return np.unique(np.quantile(dated, np.arange(1, ERAS) / ERAS)) if len(dated) else dated
