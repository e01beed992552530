import secrets

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import browser as browsers
from tests.support import themes
from tests.support.cluster import Cluster

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    """Playwright keeps an event loop running in this thread, so it must not outlast these tests."""
    if not browsers.executable():
        pytest.skip("the web page's tests need Chromium on PATH, as from `apt-get install chromium`")
    with browsers.chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def server(browser, tiny, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("served"), **tiny) as embedded:
        yield embedded.start_all([])


@pytest.fixture
def name():
    return secrets.token_hex(4)


@pytest.fixture
def api(server, name):
    with server.client(name) as client:
        yield client


@pytest.fixture
def themed(api, photos):
    """Fills the collection with `count` pictures of each theme, named like `red-3.png`. Returns names' ids."""

    def fill(count):
        paths = themes.write(photos, count)
        api.upload([(f"{theme}-{path.name}", path.read_bytes()) for path, theme in paths.items()])
        return {image.paths[0]: image.id for image in api.export()}

    return fill


@pytest.fixture
def complaints():
    """What the browser has logged as errors. A test that provokes one takes it out."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def visit(browser, server, name, complaints):
    """Opens the page in a new profile, signed in by a link."""
    contexts = []

    def open_page(fields="", key=server.key, url=None, **options):
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.goto(url or f"{server.url}/#key={key}&collection={name}&{fields}")
        return page

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture(scope="package")
def audit():
    """Asserts that axe finds nothing serious in what is shown, and that it fits the window's width."""
    axe = Axe()

    def check(page):
        violations = axe.run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

    return check
