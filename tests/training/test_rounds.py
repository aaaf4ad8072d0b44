import pytest
from support.grocery import grocery_events
from support.world import snapshot_of_events

from kgrec.data.feedback import Feedback
from kgrec.data.visits import repeated_kinds, visit_starts
from kgrec.schema.records import Event
from kgrec.training.ranker.rounds import plan_rounds

GROCERY = snapshot_of_events(grocery_events())
TIMES = GROCERY.log.events.timestamps


def test_no_round_shows_its_signals_or_a_history_anything_from_the_visit_on():
    rounds = plan_rounds(GROCERY, True, 0, 0, False)
    assert rounds.is_replayed and len(rounds.each) == 4
    for one in rounds.each:
        assert TIMES[one.visible].max() < min(case.at for case in one.cases)
        for case in one.cases:
            own = GROCERY.log.of(case.user).timestamps
            assert (
                len(case.history) == (own < case.at).sum() > 0 and len(case.answers) == (own == case.at).sum()
            )
    assert rounds.holdout.visible.log.events.timestamps.max() == TIMES[rounds.each[0].visible].max()


def test_a_few_customers_hold_out_their_last_visits_which_keeps_their_repeats():
    few = GROCERY.where(GROCERY.log.users < 50)
    rounds = plan_rounds(few, True, 0, 0, False)
    ((visible, cases),) = rounds.each
    assert not rounds.is_replayed and len(cases) == 50
    assert (~visible).sum() == sum(len(case.answers) for case in cases)
    assert all(case.at == few.log.of(case.user).timestamps.max() for case in cases)


def test_the_active_version_is_compared_only_on_visits_that_it_never_saw():
    in_order = snapshot_of_events(sorted(grocery_events(), key=lambda event: event.timestamp))
    last_event = int(0.98 * len(TIMES))
    new = [case for case in plan_rounds(in_order, True, 0, last_event, False).each[-1].cases if case.is_new]
    seen_until = in_order.log.events.timestamps[in_order.serials <= last_event].max()
    assert len(new) > 30 and min(case.at for case in new) > seen_until


def test_an_order_is_one_visit_although_its_lines_are_a_minute_apart():
    lines = [("a", 0, "x"), ("b", 60, "x"), ("c", 120, None), ("d", 120, None), ("e", 180, None)]
    snapshot = snapshot_of_events(
        [Event(user_id="ana", item_id=i, timestamp=1e9 + t, order_id=o) for i, t, o in lines]
    )
    assert visit_starts(snapshot.log, snapshot.orders).tolist() == [0, 2, 4, 5]


@pytest.mark.parametrize(
    ("steps", "kinds"),
    [
        ("view:a view:a purchase:a view:b purchase:b", ["view"]),
        ("purchase:a purchase:b purchase:a", ["purchase"]),
        ("view:a cart:a purchase:a view:b", []),
    ],
)
def test_the_log_decides_for_each_kind_of_event_whether_people_repeat_it(steps, kinds):
    snapshot = snapshot_of_events(
        [
            Event(user_id=user, item_id=step[-1], type=step[:-2], timestamp=1e9 + when)
            for user in range(40)
            for when, step in enumerate(steps.split())
        ]
    )
    assert repeated_kinds(snapshot.log, Feedback(snapshot.type_names, {})) == kinds
