import pytest
from playwright.sync_api import expect, sync_playwright
from support.servers import program
from support.service import served

from kgrec.settings import Settings

expect.set_options(timeout=30_000)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def shop_server(trained, tmp_path_factory):
    with served(trained(Settings(home=tmp_path_factory.mktemp("dashboard"))), "--no-worker") as api:
        yield api


@pytest.fixture(scope="module")  # while Playwright runs, no other test could start an event loop
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the CSP, or a request to another site."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce")
    opened, problems = context.new_page(), []
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
    opened.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or problems.append(sent.url))
    opened.card = lambda title: opened.get_by_role("region", name=title)
    yield opened
    context.close()
    assert not problems


@pytest.fixture
def visit(page, shop_server):
    """Opens an address of the dashboard, after the link that `kgrec demo` prints."""
    base = shop_server.client.base_url
    page.goto(str(base.join(f"/#key={shop_server.keys.admin}")))
    page.get_by_role("heading", name="Try it").wait_for()
    return lambda address: page.goto(str(base.join(f"/#/{address}")))
