"""The filter language, over HTTP: against a naive reading of docs/rules.md, and against noise."""

import operator
import random
import re
import sys
from datetime import date, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.service import ids, in_process

from kgrec.rules import syntax
from kgrec.schema import limits
from kgrec.settings import Settings

WORDS = ["red", "RED", "dark blue", "and", "007", "7", "ß", "SS", "'", 'say "hi"', "a\\b", "(,)", "a\nb"]
NUMBERS = [-3, 0, 7, 9.5, 10, 1e21]
DAYS = [date(2023, 12, 31), date(2024, 1, 1), date(2024, 1, 2)]
MOMENTS = [f"{day}{clock}" for day in DAYS for clock in ("", "T00:00:00Z", "T23:59:59")]
VALUES = {"tag": WORDS, "in stock": [True, False], "price": NUMBERS, "box.depth": NUMBERS, "seen": MOMENTS}
RANGES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

chance = random.Random(0)
# Each item has no value, one or two for each field.
ITEMS = {
    str(n): {field: chance.sample(values, chance.randrange(3)) for field, values in VALUES.items()}
    for n in range(40)
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    def record(item_id, fields):
        metadata = {"price": fields["price"], "seen": fields["seen"], "box": {"depth": fields["box.depth"]}}
        return {
            "item_id": item_id,
            "attributes": {n: fields[n] for n in ("tag", "in stock")},
            "metadata": metadata,
        }

    with in_process(Settings(home=tmp_path_factory.mktemp("filters")), keyless=True) as api:
        api.post("/items", [record(*entry) for entry in ITEMS.items()])
        yield lambda text: api.client.post("/recommendations", json={"filter": text, "k": len(ITEMS)})


def meaning(field, value):
    if field == "seen":
        return datetime.fromisoformat(str(value)).date()
    return str(value).casefold() if field in ("tag", "in stock") else value


def spellings(value):
    text = str(value)
    quoted = [mark + re.sub(rf"[\\{mark}]", r"\\\g<0>", text) + mark for mark in "'\""]
    every_character_escaped = '"' + "".join("\\" + character for character in text) + '"'
    is_plain = re.fullmatch(r"[\w.+-]+", text) and text != "and"
    return st.sampled_from([text] * bool(is_plain) + [*quoted, every_character_escaped])


def keyword(word):
    return st.sampled_from([f" {word} ", f"\n{word.upper()}\t"])


@st.composite
def comparisons(draw):
    field = draw(st.sampled_from(list(VALUES)))
    is_ordered = field not in ("tag", "in stock")
    sign = draw(st.sampled_from(["=", "==", "!=", "in", "not in", *(RANGES if is_ordered else ())]))
    offered = st.sampled_from(DAYS if field == "seen" else VALUES[field])
    values = draw(st.lists(offered, min_size=1, max_size=3 if "in" in sign else 1))
    written = ",".join(draw(spellings(value)) for value in values)
    if "in" in sign:
        written = draw(st.sampled_from(["({})", "[ {} ]"])).format(written)
    holds = RANGES.get(sign, operator.eq)
    matching = {
        item_id
        for item_id, fields in ITEMS.items()
        if any(holds(meaning(field, own), meaning(field, value)) for own in fields[field] for value in values)
    }
    text = draw(spellings(field)) + (draw(keyword(sign)) if "in" in sign else sign) + written
    return text, ITEMS.keys() - matching if sign in ("!=", "not in") else matching


@st.composite
def filters(draw, depth=2):
    """(text, the ids that match), with brackets only around whole filters, so that precedence counts."""

    def factor():
        if depth and draw(st.integers(0, 4)) == 4:
            text, matching = draw(filters(depth - 1))
            text = f"({text})"
        else:
            text, matching = draw(comparisons())
        for _ in range(draw(st.integers(0, 2))):
            text, matching = draw(keyword("not")) + text, ITEMS.keys() - matching
        return text, matching

    def joined(word, combine, part):
        texts, matches = zip(*(part() for _ in range(draw(st.integers(1, 2)))), strict=True)
        return draw(keyword(word)).join(texts), combine(*matches)

    return joined("or", set.union, lambda: joined("and", set.intersection, factor))


PIECES = [*"()[],=!<>\"'\\ \n\0", "and", "or", "not", "in", "tag", "price", "7", "nan", "1e999", "2024-13-01"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@st.composite
def damaged_filters(draw):
    text, _ = draw(filters(depth=0))
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(noise)[:3] + text[start + draw(st.integers(0, 4)) :]


def test_a_filter_keeps_what_a_naive_reading_keeps(ask, budget):
    @budget(100)
    @given(filters())
    @example(('tag = "a\\\nb"', {key for key in ITEMS if "a\nb" in ITEMS[key]["tag"]}))
    def check(case):
        text, matching = case
        reply = ask(text)
        assert reply.status_code == 200, reply.text
        assert set(ids(reply.json())) == matching

    check()


def test_any_text_is_a_filter_or_gets_a_short_422_that_points_into_it(ask, budget):
    @budget(150)
    @given(noise | damaged_filters())
    @example("tag = red " + "x" * 10_000)
    @example("x" * 10_000 + " = red")
    def check(text):
        reply = ask(text)
        if reply.status_code != 200:
            detail = reply.json()["detail"]
            assert reply.status_code == 422 and len(detail) < 500, detail
            place = int(re.fullmatch(r"filter: .+, at character (\d+)", detail)[1]) - 1
            assert place == len(text) or not text[place].isspace()
            # All that comes before the place could have begun a filter.
            earlier = re.search(r"expected .* at character (\d+)", ask(text[:place]).text)
            assert not earlier or int(earlier[1]) - 1 == place

    check()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("tag = red blue", "expected and, or, or the end but found 'blue', at character 11"),
        ("tag = 'red", "expected a value but found a quote that is never closed, at character 7"),
        ('tag = red "\'"', 'expected and, or, or the end but found "\'", at character 11'),
        ("price < cheap", "< needs a number or an ISO date, at character 9"),
    ],
)
def test_a_mistake_is_named_with_its_place(ask, text, problem):
    assert ask(text).json() == {"detail": f"filter: {problem}"}


@pytest.mark.parametrize("unit", ["(", "not ", "not (", "((tag = 7) and ", "tag = 7 or ", '"\\', " ", "'"])
def test_the_work_on_repeated_input_stops_at_the_limits(ask, unit):
    """Counted in calls, which unlike seconds are the same on every machine."""

    def calls_to_refuse(length):
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            with pytest.raises(syntax.BadFilter):
                syntax.parse(unit * (length // len(unit)))
        finally:
            sys.setprofile(None)
        return len(calls)

    calls_to_refuse(2_000)  # fills Python's caches
    assert calls_to_refuse(limits.FILTER_LENGTH) == calls_to_refuse(2_000)
    assert ask(unit * (limits.FILTER_LENGTH // len(unit))).status_code == 422
