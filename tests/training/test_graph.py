from itertools import permutations, product

import numpy as np
import pytest
import torch
from support.world import snapshot_of

from kgrec.data.facts import FactScheme
from kgrec.training.engine.holdout import hits_in, hold_out, ndcg
from kgrec.training.graph.collaborative import CollaborativeGraph
from kgrec.training.graph.knowledge import build_knowledge
from kgrec.training.signals.cooccurrence import cosines
from kgrec.training.signals.ease import ease
from kgrec.training.signals.transitions import transitions

CPU = torch.device("cpu")
PAIRS = [("ana", "10"), ("ana", "10"), ("ana", "20"), ("bo", "10")]


def named_edges(snapshot, prune, user_embeddings):
    knowledge = build_knowledge(snapshot, prune)
    graph = CollaborativeGraph(knowledge, snapshot.log, len(snapshot.item_ids), user_embeddings, CPU)
    nodes = [*knowledge.nodes, *(snapshot.user_ids if user_embeddings else ["crowd"])]
    relations = [*knowledge.relations, *(f"~{name}" for name in knowledge.relations)]
    edges = graph.edges(graph.node_count)
    columns = (column.tolist() for column in (edges.heads, edges.relations, edges.tails, edges.weights))
    return {(nodes[h], relations[r], nodes[t]): w for h, r, t, w in zip(*columns, strict=True)}


def test_the_graph_joins_interactions_triples_and_attributes_each_with_an_inverse():
    snapshot = snapshot_of(
        PAIRS, triples=[("20", "sequel", "10")], user_attributes={"bo": {"occupation": 10}}
    )
    forward = [
        ("ana", "", "10"),
        ("ana", "", "20"),
        ("bo", "", "10"),
        ("20", "triple:sequel", "10"),
        ("bo", "user:occupation", ("user", "occupation", "10")),  # not item 10
    ]
    expected = dict.fromkeys([*forward, *((t, f"~{r}", h) for h, r, t in forward)], 1)
    assert named_edges(snapshot, prune=False, user_embeddings=True) == expected


def test_the_default_graph_drops_dead_ends_and_repeats_and_counts_users():
    facts = [("10", "by", "x"), ("x", "made", "10"), ("20", "by", "x"), ("20", "by", "lonely")]
    edges = named_edges(snapshot_of(PAIRS, triples=facts), prune=True, user_embeddings=False)
    assert {edge: weight for edge, weight in edges.items() if not edge[1].startswith("~")} == {
        ("10", "triple:by", "x"): 1,
        ("20", "triple:by", "x"): 1,
        ("crowd", "", "10"): 2,
        ("crowd", "", "20"): 1,
    }


def test_numbers_are_bucketed_but_codes_are_not():
    catalogue = [{"price": n, "brand_id": n, "size": n % 5, "tags": ["a", "", "a", True]} for n in range(120)]
    scheme = FactScheme.fit(catalogue)
    assert scheme.facts(catalogue[13]) == [
        ("price", "10 to under 20"),
        ("brand_id", "13"),
        ("size", "3"),
        ("tags", "a"),
        ("tags", "true"),
    ]
    assert scheme.facts({"price": [-1, 1e9], "size": 3.0}) == [
        ("price", "under 10"),
        ("price", "110 or more"),
        ("size", "3"),
    ]


LONG = [(f"u{user}", f"{item:02}") for item in [*range(20), 0, 19] for user in range(50)]


def test_a_timed_log_holds_out_each_users_latest_items_with_all_of_their_events():
    holdout = hold_out(snapshot_of(LONG, timed=True), seed=0)
    assert all(sorted(holdout.hidden.of(user).items) == [18, 19] for user in range(50))
    assert set(holdout.visible.log.events.items) == set(range(18))


def test_an_untimed_log_holds_out_random_items():
    holdout = hold_out(snapshot_of(LONG), seed=0)
    assert len(holdout.hidden.events) == 100
    assert len(set(holdout.hidden.events.items)) > 15
    assert not np.isin(holdout.hidden.pairs(), holdout.visible.log.pairs()).any()


def test_nothing_that_an_earlier_version_trained_on_is_held_out():
    holdout = hold_out(snapshot_of(LONG), seed=0, after_event=16 * 50)
    assert set(holdout.hidden.events.items) == {16, 17, 18, 19}


def test_ndcg_discounts_a_hit_in_third_place():
    hidden = snapshot_of([("ana", "a"), ("bo", "b"), ("bo", "c")]).log
    hits = hits_in(np.array([[1, -1, 0], [1, 0, -1]]), np.array([0, 1]), hidden)
    assert ndcg(hits, np.array([1, 2])).tolist() == pytest.approx([0.5, 1 / (1 + 1 / np.log2(3))])


def random_log():
    seen = np.random.default_rng(0).random((60, 12)) < 0.3
    return seen.astype(float), np.append(0, seen.sum(axis=1).cumsum()), seen.nonzero()[1].astype(np.int32)


def test_ease_equals_a_ridge_regression_for_each_item():
    seen, offsets, items = random_log()
    weights, penalty = ease(offsets, items, np.eye(12), CPU).toarray(), 10 * seen.sum(axis=0).mean() ** 0.75
    lengths = seen.sum(axis=1, keepdims=True)
    scaled = seen * np.sqrt(lengths.clip(min=1) ** -0.5 * lengths.sum() / np.sqrt(lengths).sum())
    others = scaled[:, 1:]
    ridge = np.diag((others**2).sum(axis=0) + penalty)
    expected = np.linalg.solve(others.T @ others + ridge, others.T @ scaled[:, 0])
    assert weights[:, 0] == pytest.approx([0, *expected], abs=1e-5)


def test_ease_reaches_rare_items_and_is_exact_where_a_block_sees_everything(monkeypatch):
    # The penalty follows the exact items' popularity, so every item gets the same number of users.
    offsets, items = np.arange(0, 361, 3), ((np.arange(120)[:, None] + [0, 1, 5]) % 12).ravel()
    exact = ease(offsets, items, np.eye(12), CPU).toarray()
    for name, value in (("EXACT_ITEMS", 4), ("BLOCK", 8)):
        monkeypatch.setattr(f"kgrec.training.signals.ease.{name}", value)
    found = ease(offsets, items, np.eye(12), CPU).toarray()
    assert found[4:].any() and found[4:] == pytest.approx(exact[4:], abs=1e-5)
    assert found[:, 4:] == pytest.approx(exact[:, 4:], abs=1e-5)


def test_neighbours_equal_the_shrunk_cosine():
    seen, offsets, items = random_log()
    norms = np.linalg.norm(seen, axis=0)
    expected = seen.T @ seen / (np.outer(norms, norms) + 10) * (1 - np.eye(12))
    assert cosines(offsets, items, np.ones(len(items)), 12).toarray() == pytest.approx(expected, abs=1e-6)


def transitions_of(*visits):
    ends = np.cumsum([0, *map(len, visits)])
    spans = np.repeat(np.int32([ends[:-1], ends[1:]]).T, np.diff(ends), axis=0)
    return transitions(ends[[0, -1]], np.int32(np.concatenate(visits)), spans, ends[-1]).toarray() * 11


def test_transitions_favour_what_comes_next():
    expected = np.array([[0, 1, 0.4], [0.4, 0, 0.34], [1, 0.85, 0]])
    assert transitions_of([2], [0], [1]) == pytest.approx(expected, abs=1e-5)


def test_transitions_between_visits_are_the_mean_over_every_order_within_them():
    visits = [[0, 1, 2], *([item] for item in range(3, 21)), [21, 22]]
    orders = [np.concatenate(order)[:, None] for order in product(*map(permutations, visits))]
    expected = np.mean([transitions_of(*order) for order in orders], axis=0)
    assert transitions_of(*visits) == pytest.approx(expected, abs=1e-5)
