"""What every signal in the registry must do."""

from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from support.grocery import grocery_events
from support.signals import FEEDBACK, STARS, pipeline_of, request_of, requests_of
from support.world import planted_snapshot, snapshot_of_events

from kgrec.bundle import format
from kgrec.bundle.data import TrainedData
from kgrec.data.catalogue import Catalogue
from kgrec.data.history import NO_EVENTS
from kgrec.ranking.recommender import Recommender
from kgrec.ranking.requests import Request
from kgrec.ranking.signals.registry import SIGNALS
from kgrec.schema.options import RecommendOptions
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.training.engine.run import Run
from kgrec.training.pipeline import train
from kgrec.training.ranker.lists import shortlists

pytestmark = pytest.mark.parametrize("name", SIGNALS)
USERS = [0, 7, 150, 299]
EVERY = np.tile(np.arange(170, dtype=np.int32), (len(USERS), 1))


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    """A log of ratings with facts, and one of repeated purchases. One of them supports each signal."""
    request, found = TrainingRequest(only="ranking", settings={"steps": 20, "dimensions": 16}), []
    for snapshot in (planted_snapshot(in_full=True), snapshot_of_events(grocery_events())):
        parts, folder = train(snapshot, request, Run()).parts, tmp_path_factory.mktemp("bundle")
        found.append(
            SimpleNamespace(
                snapshot=snapshot, parts=parts, bundle=format.read(folder, format.write(folder, parts))
            )
        )
    return found


@pytest.fixture
def world(worlds, name):
    return next(world for world in worlds if name in world.parts["ranker"].info["signals"])


@pytest.fixture
def signal(world, name):
    return pipeline_of(world.parts).signals[name]


@pytest.fixture
def stored(world):
    """Only their first events are hidden, which leaves each of them items to repeat."""
    each = (request_of(world.snapshot, user) for user in range(300))
    requests = [request._replace(hidden=request.hidden[:2]) for request in each]
    return lambda *users: requests_of([requests[user] for user in users])


def test_it_has_a_finite_feature_for_each_column_and_they_tell_items_apart(signal, world, stored):
    features = signal.features(stored(*USERS), EVERY)
    assert features.shape == (*EVERY.shape, len(signal.columns)) and features.dtype == np.float32
    assert np.isfinite(features).all() and features.std(axis=1).any()


def test_unknown_users_attributes_and_padding_change_nothing(signal, world, stored):
    known = request_of(world.snapshot, 7)
    unknown = known._replace(user_id="nobody", attributes={**known.attributes, "shoe size": 44})
    padded = np.int32([[3, -1, 90, -1]])
    expected = signal.features(requests_of([known]), np.int32([[3, 90]]))
    assert signal.features(requests_of([unknown]), padded)[:, ::2] == approx(expected)


def test_an_empty_history_and_an_empty_list_are_answered(signal, world, stored):
    empty = Request(NO_EVENTS, {}, None, NO_EVENTS.items, 1e9)
    requests = requests_of([empty, request_of(world.snapshot, 7), empty])
    assert np.isfinite(signal.features(requests, EVERY[:3])).all()
    assert signal.features(requests, EVERY[:3, :0].copy()).shape == (3, 0, len(signal.columns))
    assert len(signal.candidates(requests, 5)) == 3


def test_a_batch_equals_single_requests(signal, world, stored):
    features, candidates = signal.features(stored(*USERS), EVERY), signal.candidates(stored(*USERS), 12)
    for position, user in enumerate(USERS):
        assert np.array_equal(signal.features(stored(user), EVERY[:1])[0], features[position])
        assert {*signal.candidates(stored(user), 12)[0]} == {*candidates[position]}


def test_candidates_are_the_best_unhidden_items_by_its_share_of_the_blend(signal, world, stored):
    requests = stored(*USERS)
    every = np.tile(np.arange(len(world.snapshot.item_ids), dtype=np.int32), (len(USERS), 1))
    found, scores = signal.candidates(requests, 3), signal.features(requests, every) @ signal.blend
    assert found.shape == (len(USERS), 3 * signal.proposes())
    for request, rows, own in zip(requests.each, found, scores, strict=True):
        assert len({*rows} - {-1, *request.hidden}) == len(rows)
        others = np.delete(own, [*rows, *request.hidden])
        assert (own[rows] >= others.max() - 0.05 * abs(others.max())).all()


def test_contributions_are_one_amount_for_each_item_and_history_entry(signal, world, stored):
    items, slopes = np.int32([5, 40, 170]), np.ones((3, len(signal.columns)), np.float32)
    alone = signal.contributions(stored(7), 0, items, slopes)
    in_batch = signal.contributions(stored(0, 7), 1, items, slopes)
    assert (alone is None) == (in_batch is None)
    if alone is not None:
        assert alone.shape == (3, len({*world.snapshot.log.of(7).items})) and np.isfinite(alone).all()
        assert np.array_equal(alone, in_batch)


def test_it_is_the_same_after_saving_and_loading(signal, world, stored, name):
    loaded = pipeline_of(world.bundle.parts).signals[name]
    assert np.array_equal(loaded.features(stored(*USERS), EVERY), signal.features(stored(*USERS), EVERY))


def test_its_features_are_equal_at_fitting_and_at_serving(world, name):
    parts, bundle = world.parts, world.bundle
    requests = [request_of(world.snapshot, user) for user in USERS]
    fitting = shortlists(
        parts, requests, np.ones(len(world.snapshot.item_ids), bool), FEEDBACK, STARS, Run().device
    )

    trained = TrainedData(bundle.parts["data"])
    assert list(trained.type_names) in ([None], [None, "purchase"])
    recommender = Recommender(bundle, Catalogue(trained.items()), FEEDBACK, None)
    auto = recommender.models["auto"]
    own = [column.startswith(f"{name} ") for column in auto.pipeline.columns]
    for position, user in enumerate(USERS):
        query = recommender.prepare(
            trained.profile(world.snapshot.user_ids[user]),
            RecommendOptions(explain=True, include_seen=False, at=requests[position].at),
        ).query
        auto.pools([query])
        items, features = (array[0] for array in query.workings.shortlists)
        both, served, fitted = np.intersect1d(items, fitting.items[position], return_indices=True)
        served, fitted = served[both >= 0], fitted[both >= 0]
        assert len(served) == (items >= 0).sum() > 50
        assert features[served][:, own] == approx(fitting.features[position, fitted][:, own], abs=1e-5)
