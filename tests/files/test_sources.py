"""URLs, buckets and queries, against real servers on loopback."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import fsspec
import pytest
import sqlalchemy as sa
from support.commands import kgrec
from support.servers import free_port, running_mysql, running_s3, wait_until
from support.service import in_process, started

from kgrec.errors import Conflict, InvalidInput, KgrecError
from kgrec.files.remote.fetching import fetched
from kgrec.files.syncing import run_source
from kgrec.store import catalogue, jobs, sources, tables
from kgrec.training.worker.housekeeping import Housekeeping

SECRET = "hunter2-pass"


def feed_of(ids):
    return "id,title\n" + "".join(f"{key},Item {key}\n" for key in ids)


@pytest.fixture
def web():
    """Serves `body` to whoever has the password. `missing` bytes are promised, and never sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = (
                self.headers["Authorization"]
                == f"Basic {base64.b64encode(f'shop:{SECRET}'.encode()).decode()}"
            )
            self.send_response(server.status if is_known else 401)
            self.send_header("Content-Length", len(server.body) + server.missing)
            self.end_headers()
            self.wfile.write(server.body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.status, server.missing = feed_of("abcde"), 200, 0
        server.url = f"http://shop:{SECRET}@127.0.0.1:{server.server_port}/feed.csv?key={SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def declare(shop, location, query=None, name="it", **options):
    sources.add(shop.database, sources.Source(name, [location], "", query, None, options, 3600))
    return lambda **more: run_source(shop.database, shop.settings, name, lambda *_: None, **more)


def available(shop):
    query = sa.select(tables.items.c.item_id).where(tables.items.c.available)
    return "".join(sorted(key for (key,) in shop.select(query)))


def test_replace_retires_what_a_feed_drops_until_it_returns(shop, web):
    run = declare(shop, web.url, replace=True)
    run()
    assert run() is None
    shop.load("item_id,available\na,false\n")
    web.body = feed_of("abcd")
    assert run().outcomes["items"].retired == 1
    assert available(shop) == "bcd"
    web.body = feed_of("abcde")
    run()
    assert (available(shop), shop.item("e")["metadata"]) == ("bcde", {})
    with pytest.raises(Conflict, match="replaces the catalogue already"):
        declare(shop, web.url, name="other", replace=True)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": ""}, "is empty"),
        ({"body": feed_of("")}, "has no rows"),
        ({"body": feed_of("az")}, "would retire 4 of 5"),
        ({"body": feed_of("abcd") + "e"}, "bad rows or is cut short"),
        ({"body": feed_of("abcd"), "missing": 9}, "complete message body"),
        ({"status": 503}, "answered 503"),
    ],
)
def test_a_failed_run_changes_nothing_and_shows_no_credentials(shop, web, fault, message):
    run = declare(shop, web.url, replace=True, skip_bad_rows=True)
    run()
    vars(web).update(fault)
    with pytest.raises(KgrecError, match=message) as failure:
        run()
    (source,) = sources.every(shop.database)
    assert (source.state, source.error) == ("failed", str(failure.value))
    assert SECRET not in source.error
    assert available(shop) == "abcde"


def test_a_much_smaller_catalogue_can_be_allowed_and_undone(shop):
    shop.load(feed_of("abcde"))
    summary = shop.load(feed_of("a"), replace=True, allow_shrink=True)
    assert available(shop) == "a"
    shop.undo(summary)
    assert available(shop) == "abcde"


@pytest.fixture(scope="module")
def mysql_port():
    with running_mysql() as port:
        yield port


@pytest.fixture(params=["sqlite", "postgresql", "mysql"])
def shop_database(request, tmp_path):
    """Yields another system's database: its URL, and a function that runs SQL in it."""
    if request.param == "sqlite":
        url = own = f"sqlite:///{tmp_path}/shop.db"
    elif request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        own = url.replace("postgresql:", "postgresql+psycopg:")
    else:
        host = f"127.0.0.1:{request.getfixturevalue('mysql_port')}"
        with sa.create_engine(f"mysql+pymysql://root@{host}", poolclass=sa.NullPool).begin() as connection:
            connection.execute(sa.text("DROP DATABASE IF EXISTS shop"))
            connection.execute(sa.text("CREATE DATABASE shop"))
            connection.execute(sa.text(f"CREATE USER IF NOT EXISTS shop IDENTIFIED BY '{SECRET}'"))
            connection.execute(sa.text("GRANT ALL ON shop.* TO shop"))
        url, own = f"mysql://shop:{SECRET}@{host}/shop", f"mysql+pymysql://root@{host}/shop"

    def execute(sql):
        with sa.create_engine(own, poolclass=sa.NullPool).begin() as connection:
            result = connection.exec_driver_sql(sql)
            return result.all() if result.returns_rows else None

    moment = "DATETIME" if request.param == "mysql" else "TIMESTAMP"
    execute(f"CREATE TABLE sales (id INTEGER, customer_id INTEGER, sku TEXT, created_at {moment})")
    execute(
        "INSERT INTO sales VALUES (1, 7, 'tea', '2024-03-01 10:00:00'), (2, 7, 'jam', '2024-03-02 10:00:00')"
    )
    return url, execute


@pytest.mark.parametrize("columns", ["*", "customer_id, sku, created_at"])
def test_a_growing_table_is_read_from_its_cursor(shop, shop_database, columns):
    url, execute = shop_database
    run = declare(shop, url, f"SELECT {columns} FROM sales WHERE sku NOT LIKE '%:gift' -- real ones")
    assert run().files[0].rows == 2
    execute(
        "INSERT INTO sales VALUES (3, 8, 'mug', '2024-03-02 10:00:00'), (4, 8, 'pot', '2099-01-01 10:00:00')"
    )
    assert run().files[0].rows == 3  # with the row at the cursor
    execute(
        "INSERT INTO sales VALUES (5, 9, 'tea', '2024-03-03 10:00:00'), (0, 9, 'jam', '2020-01-01 10:00:00')"
    )
    assert run().outcomes["interactions"].added == 1
    assert run(in_full=True).outcomes["interactions"].added == 1  # the one that was dated back
    assert [item for _, item in shop.events()] == ["tea", "jam", "mug", "pot", "tea", "jam"]


def test_a_query_cannot_write(shop, shop_database):
    url, execute = shop_database
    with (
        pytest.raises(KgrecError, match="cannot be read"),
        fetched(shop.settings, [url], "DELETE FROM sales"),
    ):
        pass
    assert len(execute("SELECT * FROM sales")) == 2


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://shop:{secret}@127.0.0.1:{port}/shop",
        "postgresql://shop@127.0.0.1:{port}/shop?password={secret}",
        "mysql://shop:x@{secret}@127.0.0.1:{port}/shop",
        "mysql://shop:x/{secret}@127.0.0.1:{port}/shop",
        "mysql://shop:${{PASSWORD}}@127.0.0.1:{port}/shop",
    ],
)
def test_no_spelling_of_a_password_shows_in_an_error(shop, monkeypatch, url):
    monkeypatch.setenv("PASSWORD", SECRET)
    with (
        pytest.raises(KgrecError) as failure,
        fetched(shop.settings, [url.format(secret=SECRET, port=free_port())], "SELECT 1"),
    ):
        pass
    assert SECRET not in str(failure.value)


def test_a_bucket_is_read_by_object_prefix_or_pattern(shop, monkeypatch):
    port = free_port()
    for name, value in {
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with running_s3(port):
        bucket = fsspec.filesystem("s3", skip_instance_cache=True)
        bucket.mkdir("exports")
        bucket.pipe({f"exports/days/{day}.csv": f"user_id,item_id\nana,{day}\n".encode() for day in (1, 2)})
        for name, path, rows in [
            ("object", "days/1.csv", 1),
            ("prefix", "days", 2),
            ("pattern", "d*/2.csv", 1),
        ]:
            assert len(declare(shop, f"s3://exports/{path}", name=name)().files) == rows
        with pytest.raises(InvalidInput, match="holds no files"):
            declare(shop, "s3://exports/nights")()
    assert shop.events() == [("ana", "1"), ("ana", "2")]


def test_an_erasure_takes_a_sources_error_with_it(shop):
    shop.load("user_id,item_id\nana@example.com,tea\n")
    with pytest.raises(InvalidInput, match=r"ana@example\.com"):
        declare(shop, str(shop.write("log.csv", "user_id,item_id,rating\nbob,tea,ana@example.com\n")))()
    catalogue.delete(shop.database, "user", "ana@example.com")
    Housekeeping(shop.database, shop.settings).run_if_due(None)
    assert sources.every(shop.database)[0].error == jobs.REDACTED


def test_the_worker_repeats_a_source_and_its_failure_shows_everywhere(shop, web):
    said = kgrec(shop.settings, "sources", "add", "feed", web.url, "--every", "2s", "--replace").stdout
    with in_process(shop.settings) as api, started(shop.settings, "worker") as worker:
        wait_until(lambda: available(shop) == "abcde", pause=0.2)
        web.status = 503
        wait_until(lambda: "503" in (api.get("/admin/sources")["sources"][0]["error"] or ""), pause=0.2)
        metrics = api.request("GET", "/metrics", admin=True).text
        assert 'kgrec_source_failed{source="feed"} 1.0' in metrics
        assert api.request("POST", "/admin/sources", {}).status_code == 405
        said += metrics + str(api.get("/admin/sources")) + str(api.get("/admin/jobs"))
    web.status = 200
    listed = kgrec(shop.settings, "sources", "list").stdout
    assert f"feed  every 2s  http://127.0.0.1:{web.server_port}/feed.csv" in listed
    assert SECRET not in said + listed + worker.log.read_text()
    assert "5 unchanged" in kgrec(shop.settings, "import", web.url).stdout
