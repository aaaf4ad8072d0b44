from contextlib import suppress

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgrec.rules.arrangement import boosted, one_per_group
from kgrec.rules.scored import Scored, best, best_unordered, places_among_few
from kgrec.rules.syntax import BadFilter, Comparison, Logic, parse, quoted

scores = st.lists(st.floats(width=32, allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0]), max_size=40)


@given(scores, st.integers(0, 45))
def test_best_equals_a_sort_by_score_and_then_row(values, count):
    found = best(Scored(np.arange(len(values)), np.array(values, np.float32)), count)
    assert found.rows.tolist() == sorted(range(len(values)), key=lambda row: -values[row])[:count]


@given(scores, st.integers(1, 45))
def test_the_kernels_choose_and_order_as_a_sort_does(values, count):
    order = sorted(range(len(values)), key=lambda row: -values[row])
    given = np.array(values, np.float32), np.arange(len(values), dtype=np.int32)
    assert places_among_few(*given).argsort().tolist() == order
    assert sorted(best_unordered(*given, count)) == sorted(order[:count])


@given(
    st.lists(st.tuples(st.sampled_from([0.1, 1, 1, 4]), st.sampled_from([None, "a", "b"])), max_size=40),
    st.integers(1, 20),
)
def test_boosts_and_groups_equal_doing_them_to_the_whole_list(items, count):
    whole = Scored(np.arange(len(items)), np.zeros(len(items)))
    order = boosted(lambda n: whole.at(slice(n)), np.array([factor for factor, _ in items]))
    expected = {}
    for row in sorted(range(len(items)), key=lambda row: (row + 1) / items[row][0]):
        expected.setdefault(items[row][1] or row, row)
    assert (
        one_per_group(order, lambda row: items[row][1])(count).rows.tolist()
        == list(expected.values())[:count]
    )


@given(st.text(), st.text())
def test_any_text_can_be_quoted_in_a_filter(field, value):
    comparison = parse(f"{quoted(field)} = {quoted(value)}")
    assert (comparison.field.text, comparison.values[0].text) == (field, value)


@given(
    st.lists(st.sampled_from([*"()[],=<!'\"\\ \n", "a", "a = 1", " and ", " or ", "not ", " in "])).map(
        "".join
    )
    | st.text()
)
def test_the_parser_gives_a_condition_or_its_own_error(text):
    with suppress(BadFilter):
        assert isinstance(parse(text), Logic | Comparison)
