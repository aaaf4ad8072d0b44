"""Shuffling a graph's links, and noticing links that are wrong."""

from collections import Counter
from dataclasses import replace

import pytest
from support.world import genre_of, planted_snapshot

from kgrec.data.feedback import Feedback
from kgrec.training.evaluation.graph_study import agreements, with_shuffled_links
from kgrec.training.evaluation.peers.item_weights import Histories, related_items


@pytest.fixture(scope="module")
def world():
    return planted_snapshot()


def fits(snapshot):
    related = related_items(Histories(snapshot, Feedback([None], {})))
    return {source: found.fits for source, found in agreements(snapshot, related, 0).items()}


def test_shuffling_keeps_the_graph_s_shape_and_which_items_are_in_it(world):
    world = replace(world, triples=world.triples[:120], item_attributes=world.item_attributes | {"bare": {}})
    shuffled = with_shuffled_links(world, 0)
    for end in (0, 2):
        assert Counter(fact[end] for fact in shuffled.triples) == Counter(fact[end] for fact in world.triples)
    assert sum(tail.lower().startswith(genre_of(head)) for head, _, tail in shuffled.triples) < 50
    assert shuffled.item_attributes.pop("bare") == {}
    assert sum(found["genres"] == [genre_of(key)] for key, found in shuffled.item_attributes.items()) < 50


def test_wrong_triples_are_noticed_even_beside_right_attributes(world):
    assert fits(world) == {"triples": True, "attributes": True}
    wrong = replace(world, triples=with_shuffled_links(world, 1).triples)
    assert fits(wrong) == {"triples": False, "attributes": True}


def test_triples_between_items_count_and_a_few_are_too_few_to_judge(world):
    sequels = [(item_id, "before", f"{genre_of(item_id)}-0") for item_id in world.item_ids]
    assert fits(replace(world, triples=sequels, item_attributes={})) == {"triples": True}
    assert fits(replace(world, triples=world.triples[:5], item_attributes={})) == {}
