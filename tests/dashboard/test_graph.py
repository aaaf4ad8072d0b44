from support.world import planted_events, planted_items, planted_triples


def facts_in(subgraph):
    names = {node["key"]: node["id"] for node in subgraph["nodes"]}
    return {(names[edge["head"]], edge["relation"], names[edge["tail"]]) for edge in subgraph["edges"]}


def far_items(subgraph):
    return {node["id"] for node in subgraph["nodes"] if node["hops"] == 2}


def planted_facts():
    facts = {(fact.head, fact.relation, fact.tail) for fact in planted_triples()}
    for item in planted_items():
        facts.add((item.item_id, "genres", item.attributes["genres"][0]))
        facts.add((item.item_id, "director", item.attributes["director"]))
    return facts


def test_a_neighbourhood_holds_only_stored_facts_with_the_rarest_first(shop_server):
    found = shop_server.get("/items/drama-4/neighbourhood")
    assert facts_in(found) <= planted_facts()
    assert {tail for _, _, tail in facts_in(found)} == {"drama", "Dramason 1", "Drama_Studios"}
    assert far_items(found)
    rarest = shop_server.get("/items/drama-4/neighbourhood", limit=1)
    assert {relation for _, relation, _ in facts_in(rarest)} == {"director"}


def test_paths_start_only_from_what_the_user_liked(shop_server):
    events = [event for event in planted_events() if event.user_id == "u4"]
    liked, (disliked,) = ({e.item_id for e in events if (e.rating > 3) == good} for good in (True, False))
    found = shop_server.post("/paths", {"user_id": "u4", "item_id": "drama-29"})
    assert facts_in(found) <= planted_facts() and set() < far_items(found) <= liked
    genre, _, number = disliked.partition("-")
    sibling = f"{genre}-{(int(number) + 3) % 30}"
    assert shop_server.post("/paths", {"user_id": "u4", "item_id": sibling})["edges"] == []


def test_paths_follow_the_store_and_keep_each_triples_direction(empty_api):
    def paths():
        return facts_in(empty_api.post("/paths", {"history": ["a", "b", "c"], "item_id": "goal"}))

    empty_api.post(
        "/items",
        [
            {"item_id": "goal", "attributes": {"colour": "red"}},
            {"item_id": "a", "attributes": {"colour": "red"}},
            {"item_id": "b", "attributes": {"colour": "RED"}, "metadata": {"colour": "red"}},
            {"item_id": "c"},
        ],
    )
    red = {("goal", "colour", "red"), ("a", "colour", "red")}
    made, sequel = {("Acme", "made", "goal"), ("Acme", "made", "b")}, {("c", "sequel", "goal")}
    stored = [*made, *sequel, ("a", "sued", "Acme")]
    empty_api.post("/triples", [dict(zip(("head", "relation", "tail"), f, strict=True)) for f in stored])
    assert paths() == facts_in(empty_api.get("/items/goal/neighbourhood")) == red | made | sequel
    empty_api.call("PUT", "/items/a", {})
    empty_api.call("DELETE", "/items/c", status=204)
    assert paths() == made


def test_a_hub_gives_a_small_drawing(empty_api):
    empty_api.post("/items", [{"item_id": n, "attributes": {"tags": list("abcdefgh")}} for n in range(300)])
    empty_api.post("/triples", [{"head": 0, "relation": "near", "tail": n} for n in range(300)])
    assert len(empty_api.get("/items/0/neighbourhood", limit=4)["nodes"]) <= 1 + 4 * 3
    assert len(empty_api.post("/paths", {"item_id": 0, "history": list(range(300))})["nodes"]) <= 1 + 6 * 2
    empty_api.get("/items/0/neighbourhood", limit=51, status=422)
    empty_api.post("/paths", {"item_id": "absent"}, status=404)
