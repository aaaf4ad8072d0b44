from support.service import ids
from support.world import genre_of


def test_fields_return_what_a_tile_needs(shop):
    def tile(**query):
        (item,) = shop.reply("nobody", candidates="drama-2", **query)["items"]
        return {name: value for name, value in item.items() if name not in ("item_id", "title", "score")}

    assert tile() == {}
    assert tile(fields="year,price") == {"attributes": {"year": 1972}, "metadata": {"price": 2.5}}
    stored = shop.get("/items/drama-2")
    assert tile(fields="*") == {name: stored[name] for name in ("attributes", "metadata", "group_id")}
    assert shop.reply("u1", fields="cost", status=422) == {"detail": "fields: no item has the field 'cost'"}


def test_a_batch_equals_its_single_requests_and_can_fill_rows_without_repeats(shop):
    requests = [{"user_id": f"u{n}", "k": 4} for n in range(70)]
    results = shop.post("/recommendations/batch", {"requests": requests})["results"]
    assert results[::23] == [shop.post("/recommendations", request) for request in requests[::23]]
    rows = shop.post("/recommendations/batch", {"requests": [requests[1]] * 3, "distinct": True})["results"]
    assert [item for row in rows for item in ids(row)] == shop.top("u1", k=12)
    problem = shop.post("/recommendations/batch", {"requests": [{}, {"filter": "x"}]}, status=422)
    assert problem["detail"].startswith("requests.1.filter: expected")


def test_ordered_together_comes_from_orders_and_is_filled_up_with_what_is_alike(shop):
    together = shop.get("/items/horror-0/similar", kind="together", k=2, explain=True)
    assert (together["source"], ids(together)[0]) == ("together", "horror-9")
    first, second = (item["reasons"][0]["text"] for item in together["items"])
    assert first == "Ordered together with Horror No. 0" and second.startswith("Similar to Horror No. 0")
    assert shop.get("/items/horror-1/similar", kind="together")["source"] == "similar"


def test_a_user_personalises_a_similar_list(shop):
    def similar(**query):
        return ids(shop.get("/items/horror-1/similar", k=45, **query))

    plain = similar()
    loved = genre_of(plain[-1])
    shop.act("ana", plain[0], *(f"{loved}-{n}" for n in range(20, 28)))
    personal = similar(user_id="ana")
    assert plain[0] not in personal and genre_of(personal[0]) == "horror"
    assert sum(genre_of(item) == loved for item in personal) > sum(genre_of(item) == loved for item in plain)


def test_an_items_own_variants_are_not_similar_items(shop):
    nearest = ids(shop.get("/items/drama-1/similar"))[0]
    shop.call("PATCH", "/items", [{"item_id": item, "group_id": "a 'b\" c"} for item in ("drama-1", nearest)])
    assert nearest not in ids(shop.get("/items/drama-1/similar", k=1000))


def test_interests_name_the_strongest_values_with_a_filter_for_each(shop):
    shop.act("ana", "drama-0", "drama-3", "drama-6", "anime-1")
    shop.act("ana", "horror-0", "horror-3", "horror-6", "horror-9", rating=1)
    interests = shop.get("/users/ana/interests")["interests"]
    assert [(one["attribute"], one["value"], one["items"]) for one in interests[:2]] == [
        ("director", "Dramason 0", 3),
        ("genres", "drama", 3),
    ]
    assert not any("orror" in one["value"] for one in interests)
    assert sorted(shop.top("ana", filter=interests[0]["filter"])) == sorted(
        f"drama-{n}" for n in range(9, 30, 3)
    )
    assert {
        one["attribute"] for one in shop.get("/users/ana/interests", attribute="genres")["interests"]
    } == {"genres"}
    assert shop.get("/users/nobody/interests")["interests"] == []
