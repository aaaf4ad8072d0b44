import json
import os
import re
import subprocess
from urllib.parse import urlencode

from playwright.sync_api import expect
from support.service import ids

from kgrec.store import jobs, versions
from kgrec.store.database import Database

SCRIPT = "<script>document.title = 'hacked'</script><img src=x onerror=alert(1)>"


def titles(reply):
    return [item["title"] for item in reply["items"]]


def test_the_links_key_leaves_the_address_and_is_remembered(page, visit, shop_server):
    assert "#" not in page.url
    visit("models")
    page.reload()
    expect(page.card("Versions")).to_contain_text("Active")
    page.get_by_role("button", name="Forget admin key").click()
    expect(page.get_by_role("heading", name="Enter a key")).to_be_visible()


def test_a_key_is_asked_for_and_the_api_key_is_told_what_it_cannot_do(page, shop_server):
    def enter(key, expected):
        page.locator("input[type=password]").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(expected)).to_be_visible()

    page.goto(str(shop_server.client.base_url.join("/#/models")))
    enter("wrong", "That key is wrong.")
    enter(shop_server.keys.api, "This page needs the admin key")
    enter(shop_server.keys.api, "That is not the admin key.")
    enter(shop_server.keys.admin, "Measured on held-out events")


def test_trying_it_by_keyboard_changes_the_list_and_stores_nothing(page, visit, shop_server):
    before, listed = shop_server.get("/overview")["events"], page.card("Recommendations")
    expect(listed).to_contain_text("Popular items")
    page.get_by_role("searchbox").fill("western 12")
    expect(page.card("Catalogue").get_by_role("listitem")).to_have_count(1)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    history = [{"item_id": "western-12", "type": "like"}]
    expected = titles(shop_server.post("/recommendations", {"history": history}))
    expect(listed.get_by_role("link")).to_have_text(expected)
    expect(listed.locator(".reason").first).to_contain_text("Western No. 12, which shares the")
    listed.get_by_label(f"Dislike {expected[0]}", exact=True).click()
    expect(listed.get_by_role("link", name=expected[0], exact=True)).to_have_count(0)
    page.get_by_role("button", name="Clear").click()
    expect(listed).to_contain_text("Popular items")
    assert shop_server.get("/overview")["events"] == before


def test_a_user_has_a_history_ratings_paths_and_filters(page, visit, shop_server):
    visit("user")
    page.get_by_role("searchbox").fill("u2")
    page.keyboard.press("Enter")
    listed, reply = page.card("Recommendations"), shop_server.reply("u2")
    expect(listed.get_by_role("link")).to_have_text(titles(reply))
    rating = shop_server.post("/ratings/predict", {"user_id": "u2", "item_id": ids(reply)[0]})["rating"]
    assert abs(float(listed.locator(".rating").first.inner_text()) - rating) < 0.051
    expect(page.card("History").get_by_role("link")).to_have_text([re.compile("Western No")] * 10)
    page.get_by_role("button", name="Older").click()
    expect(page.card("History").locator(".rating")).to_have_text(["1"])

    listed.get_by_label("Show the paths").nth(2).click()
    expect(page.card("Paths").locator(".centre")).to_have_text(titles(reply)[2])
    page.card("Interests").get_by_role("button", name="Westernson 1").click()
    expected = shop_server.reply("u2", filter='director = "Westernson 1"')
    expect(listed.get_by_role("link")).to_have_text(titles(expected))
    page.get_by_role("textbox", name="Filter").fill("yeer > 1990")
    expect(listed.get_by_role("alert")).to_contain_text("did you mean 'year'")


def test_the_copied_curl_line_gives_the_same_list_whatever_the_text(page, visit, shop_server, tmp_path):
    user_id, condition = (
        "o'b $(touch x)`touch x`/?&#[1]",
        """year > 1995 and director != "';touch x;'{a,b}" """,
    )
    shop_server.act(user_id, "anime-1")
    visit(f"user?{urlencode({'id': user_id})}")
    page.get_by_role("textbox", name="Filter").fill(condition)
    expect(page.locator(".command")).to_contain_text("1995")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    line = page.evaluate("navigator.clipboard.readText()")
    assert shop_server.keys.admin not in line
    shell = ["sh", "-c", f'kgrec() {{ echo "$KEY"; }}; {line}']
    printed = subprocess.check_output(shell, cwd=tmp_path, env=os.environ | {"KEY": shop_server.keys.api})
    assert json.loads(printed) == shop_server.reply(user_id, filter=condition, explain=True)
    assert not list(tmp_path.iterdir())


def test_an_item_has_facts_neighbours_and_what_is_bought_with_it(page, visit, shop_server):
    visit("item?id=horror-0")
    expect(page.card("Facts")).to_contain_text("Horrorson 0")
    expect(page.card("Neighbourhood")).to_contain_text("Horror Studios")
    expect(page.card("Bought with it").get_by_role("link")).to_have_text(["Horror No. 9"])
    similar = titles(shop_server.get("/items/horror-0/similar", k=6))
    expect(page.card("Similar items").get_by_role("link")).to_have_text(similar)
    visit("item?id=absent")
    expect(page.get_by_role("alert")).to_have_text("There is no item 'absent'.")


def test_an_item_joined_both_directly_and_through_a_fact_has_every_edge_drawn(page, visit, shop_server):
    shop_server.post("/items", [{"item_id": n, "attributes": {"saga": "Moon"}} for n in ("first", "second")])
    shop_server.post("/triples", {"head": "first", "relation": "sequel", "tail": "second"})
    visit("item?id=second")
    drawing = page.card("Neighbourhood")
    expect(drawing.locator(".graph path")).to_have_count(3)
    drawing.get_by_role("link", name="sequel (inverse)").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("first")


def test_a_script_tag_stays_text_on_every_page_of_a_phone(page, visit, shop_server):
    attributes = {"genres": ["comedy"], SCRIPT: SCRIPT}
    shop_server.post(
        "/items", [{"item_id": i, "title": SCRIPT, "attributes": attributes} for i in (SCRIPT, 7)]
    )
    shop_server.act(SCRIPT, SCRIPT, type=SCRIPT)
    page.set_viewport_size({"width": 360, "height": 740})
    query = urlencode({"id": SCRIPT})

    def check(*cards):
        for card in cards:
            expect(page.card(card)).to_contain_text(SCRIPT)
        assert page.locator("main script, main img").count() == 0 and page.title().endswith("kgrec")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert not page.locator(".card").evaluate_all("all => all.filter(e => e.scrollWidth > e.offsetWidth)")

    page.get_by_role("searchbox").fill(SCRIPT)
    page.card("Catalogue").get_by_label(f"Like {SCRIPT}", exact=True).first.click()
    check("Catalogue", "Your picks", "Recommendations")
    visit(f"user?{query}")
    check("History", "Interests", "Recommendations", "Paths")
    visit(f"item?{query}")
    check("Facts", "Neighbourhood", "Similar items")
    expect(page.get_by_role("heading", level=1)).to_have_text(SCRIPT)


def test_a_job_is_started_watched_and_cancelled_and_a_version_rolled_back(page, visit, shop_server):
    database = Database.open(shop_server.settings)
    visit("models")
    page.get_by_role("button", name="Retrain").click()
    job = page.card("Training job")
    expect(job).to_contain_text("Waiting for a worker")
    progress = {"stage": "Fitting", "progress": 0.4, "curves": {"loss": [[1, 0.75], [2, 0.25]]}}
    jobs.report(database, lease := jobs.claim(database, 600), progress)
    expect(job).to_contain_text(re.compile("Fitting.*40%.*loss.*0.25 at step 2"))
    expect(job.locator("canvas")).to_be_visible()
    job.get_by_role("button", name="Cancel").click()
    expect(job).to_contain_text("cancelled")
    assert jobs.get(database, lease.job_id).state == "cancelled"

    first = vars(versions.active(database)) | {"metrics": {"auto_ndcg@10": 0.1234}}
    with database.write() as (connection, _):
        versions.publish(
            connection, versions.Trained(**{n: first[n] for n in versions.Trained.__annotations__})
        )
    expect(page.get_by_role("row", name="v2")).to_contain_text(re.compile("0.1234.*Active"))
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("row", name="v1")).to_contain_text("Active")
    assert versions.active(database).version == 1
    database.close()


def test_the_overview_shows_counts_and_a_failure_can_be_retried(page, visit, shop_server):
    triples = shop_server.get("/overview")["triples"]
    page.route("**/overview", lambda route: route.abort(), times=1)
    visit("overview")
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer.")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("group", name="Triples").locator("b")).to_have_text(str(triples))
    expect(page.get_by_role("group", name="Graph coverage")).to_contain_text("100%")
    expect(page.get_by_role("group", name="Request rate")).to_contain_text("0/s")


def test_the_theme_follows_the_system_until_it_is_switched(page, visit):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Switch theme").click()
    page.reload()
    assert not is_dark()
