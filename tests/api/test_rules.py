import pytest
from support.service import ids
from support.world import GENRES, genre_of, planted_items

from kgrec.rules.syntax import BadFilter

ITEMS = {item.item_id: item for item in planted_items()}
MODELS = ("auto", "kdgat", "kg-lstm-usercf", "popular")


def every_list(api):
    """Each way to get a list, as a function of the options."""
    ways = [lambda model=model, **options: api.reply("u1", model=model, **options) for model in MODELS]
    ways.append(lambda **options: api.reply("nobody", **options))
    ways.append(lambda **options: api.post("/recommendations", {"history": ["drama-1"], **options}))
    ways.append(
        lambda **options: api.post("/recommendations/batch", {"requests": [{"user_id": "u2", **options}]})[
            "results"
        ][0]
    )
    ways += [
        lambda kind=kind, **options: api.get("/items/horror-0/similar", kind=kind, **options)
        for kind in ("alike", "together")
    ]
    return ways


FILTERS = {
    "genres = drama": lambda genre, n: genre == "drama",
    'genres in (drama, "anime") and not year < 1995': lambda genre, n: (
        genre in ("drama", "anime") and n >= 25
    ),
    "genres not in [drama, anime] and price <= 1.50": lambda genre, n: (
        genre not in ("drama", "anime") and n <= 1
    ),
    "genres != drama and (price > 28.5 or year = 1970)": lambda genre, n: genre != "drama" and n in (0, 29),
    "year = 1971 or year = 1972 and genres = anime": lambda genre, n: n == 1 or (n == 2 and genre == "anime"),
    "released >= 2020-01-10 and released < '2020-01-12T00:00Z'": lambda genre, n: n in (9, 10),
    'metadata.box.size = M and director = "Dramason 1"': lambda genre, n: genre == "drama" and n % 3 == 1,
    "price = 2.50 and item_id != drama-2": lambda genre, n: n == 2 and genre != "drama",
}


def test_filters_select_exactly_the_matching_items(shop):
    for text, wanted in FILTERS.items():
        expected = {f"{genre}-{n}" for genre in GENRES for n in range(30) if wanted(genre, n)}
        assert set(shop.top("nobody", k=1000, filter=text)) == expected, text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("genre = drama", "no item has the field 'genre' (did you mean 'genres'?), at character 1"),
        ("year >= ", "expected a value but found the end, at character 9"),
        ("year > soon", "> needs a number or an ISO date, at character 8"),
        ("(year = 1 year", "expected ')' but found 'year', at character 11"),
        ("genres = 'drama", "expected a value but found a quote that is never closed, at character 10"),
        ("(" * 500 + "year = 1", "nested deeper than the limit of 20, at character 22"),
    ],
)
def test_a_bad_filter_is_pointed_at(shop, text, message):
    assert shop.reply("u1", filter=text, status=422) == {"detail": f"filter: {message}"}


def test_every_list_obeys_every_rule(shop):
    variants = [f"comedy-{n}" for n in range(20)]
    shop.call("PATCH", "/items", [{"item_id": item_id, "group_id": "shirt"} for item_id in variants])
    shop.call("PATCH", "/items", {"item_id": "anime-29", "available": False})
    for get in every_list(shop):
        whole = ids(get(k=1000))
        assert len(whole) == len(set(whole)) > 140 and "anime-29" not in whole
        assert len(set(whole) & set(variants)) == 1
        single = [item for item in whole if item not in variants]
        assert (
            ids(get(k=5, filter="genres = anime"))
            == [item for item in whole if genre_of(item) == "anime"][:5]
        )
        assert (
            ids(get(k=5, exclude=[*single[:2], "unknown"]))
            == [item for item in whole if item not in single[:2]][:5]
        )
        assert ids(get(candidates=[single[130], "anime-29", "unknown", single[3]])) == [
            single[3],
            single[130],
        ]
        assert ids(get(k=2, boost=[f"1000:item_id = {single[120]}"])) == [single[120], whole[0]]
        assert single[0] not in ids(get(boost=[f"0.01:item_id = {single[0]}"]))
        scores = [item["score"] for item in get(k=1000)["items"]]
        assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    "options", [{}, {"diversity": 0.5, "boost": ["3:year > 1990", "0.2:genres = drama"]}]
)
def test_pages_never_repeat_or_skip(shop, options):
    shop.call(
        "PATCH",
        "/items",
        [{"item_id": item, "group_id": f"g{n // 3}"} for n, item in enumerate(ITEMS) if n % 10 < 2],
    )
    shop.post(
        "/items",
        [{"item_id": f"new-{n}", "attributes": {"genres": [GENRES[n]] if n < 6 else []}} for n in range(9)],
    )
    for get in every_list(shop):
        pages = [ids(get(k=37, offset=offset, **options)) for offset in range(0, 222, 37)]
        assert [item for page in pages for item in page] == ids(get(k=1000, **options))


def test_a_filter_that_matches_one_item_in_a_thousand_still_fills_the_list(api):
    api.post("/items", [{"item_id": n, "metadata": {"rare": n % 1000 == 0}} for n in range(9000)])
    api.call("PATCH", "/items", [{"item_id": "anime-29", "metadata": {"rare": True}}])
    assert sorted(api.top("u1", filter="rare = true")) == sorted(
        ["anime-29", *map(str, range(0, 9000, 1000))]
    )


def test_a_changed_price_is_filtered_at_once_however_often_it_changes(shop):
    for price in range(100, 104):
        shop.call(
            "PATCH",
            "/items",
            [{"item_id": item, "metadata": {"price": price + (item == "drama-3")}} for item in ITEMS],
        )
        assert shop.top("nobody", filter=f"price > {price}") == ["drama-3"]
        assert shop.top("nobody", filter=f"price < {price}") == []


def test_ids_may_be_joined_by_commas_unless_that_is_an_id(shop):
    assert sorted(shop.top("nobody", candidates="drama-1,drama-2,drama-3", exclude="drama-2,x")) == [
        "drama-1",
        "drama-3",
    ]
    shop.post("/items", {"item_id": "drama-1,drama-2"})
    assert shop.top("nobody", candidates="drama-1,drama-2") == ["drama-1,drama-2"]


def test_a_query_may_join_more_ids_than_one_id_could_hold(shop):
    assert len(shop.top("nobody", k=1000, candidates=",".join(ITEMS) + ",")) == len(ITEMS)


def test_an_entry_of_a_json_list_is_never_split(shop):
    shop.post("/items", [{"item_id": n, "metadata": {"w,h": "3x4", "w": 3, "h": 4}} for n in (12, 5)])
    assert ids(shop.post("/recommendations", {"candidates": ["12,5"]})) == []
    assert len(ids(shop.post("/recommendations", {"candidates": [12, 5], "exclude": ["12,5"]}))) == 2
    assert shop.top("nobody", candidates=r"12\,5") == []
    (item,) = shop.post("/recommendations", {"candidates": [5], "fields": ["w,h"]})["items"]
    assert item["metadata"] == {"w,h": "3x4"}
    assert shop.reply("nobody", candidates=5, fields="w,h")["items"][0]["metadata"] == {"w": 3, "h": 4}


def test_a_prefix_chooses_between_an_attribute_and_metadata(shop):
    shop.post(
        "/items",
        [
            {"item_id": "a", "attributes": {"colour": "red"}, "metadata": {"colour": "blue"}},
            {"item_id": "m", "metadata": {"colour": "red", "box": {"size": "L", "kg": 2}}},
        ],
    )
    assert shop.top("nobody", filter="attributes.colour = red") == ["a"]
    assert shop.top("nobody", filter="metadata.colour = red") == ["m"]
    assert sorted(shop.top("nobody", filter="colour = red")) == ["a", "m"]
    for absent in ("metadata.genres", "attributes.price", "metadata.item_id"):
        assert "no item has the field" in shop.reply("nobody", filter=f"{absent} = 1", status=422)["detail"]
    listed = shop.reply("nobody", candidates="a,m", fields="metadata.colour,box.size")["items"]
    assert {item["item_id"]: (item["attributes"], item["metadata"]) for item in listed} == {
        "a": ({}, {"colour": "blue"}),
        "m": ({}, {"colour": "red", "box": {"size": "L"}}),
    }


def test_the_catalogue_can_grow_while_a_refused_filter_still_holds_its_arrays(shop):
    pages = shop.client.app.state.runtime.follower.live.recommender.pages
    with pytest.raises(BadFilter) as refusal:  # whose traceback keeps the frame alive
        pages.fields.matching("year > soon")
    shop.post("/items", [{"item_id": f"new-{n}", "attributes": {"year": 3000}} for n in range(500)])
    assert len(shop.top("nobody", k=1000, filter="year = 3000")) == 500
    assert refusal.tb


def test_diversity_widens_a_list_and_keeps_its_best_item(shop):
    for model in ("auto", "kdgat"):
        plain, varied = (shop.top("u1", model=model, diversity=amount) for amount in (0, 0.6))
        assert len(set(map(genre_of, plain))) == 1 and len(set(map(genre_of, varied))) >= 4
        assert plain[0] == varied[0]
