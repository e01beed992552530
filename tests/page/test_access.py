"""Signing in, what a key may see, and that users' text stays text."""

import re

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.cluster import Cluster
from tests.support.pictures import PHOTOS

pytestmark = pytest.mark.xdist_group("page")
EDITING = re.compile("Accept|Reject|Add|Remove|Keep|Not copies|ctivate|Delete|Roll back|Look for")


def test_each_start_prints_a_link_that_signs_in_until_it_stops_and_is_in_no_log(visit, tiny, tmp_path, complaints):
    with Cluster(tmp_path, api_key="", **tiny) as own:

        def start():
            own.start_all([])
            return re.findall(r"http://\S+#key=\S+", own.log_text("gateway"))[-1]

        page = visit(url=(first := start()))
        expect(page.get_by_text("There are no images in default")).to_be_visible()
        key = first.partition("#key=")[2]
        assert key not in page.url
        assert own.request("GET", "/v1/access", key).json() == {"scope": "write", "collections": None}
        assert own.request("POST", "/v1/keys", key, json={}).status_code == 403
        assert own.log_text("gateway").count(key) == 1

        own.kill("gateway")
        page.get_by_role("link", name="Models").click()
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        second = start()
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        page.goto(second)
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        assert "key=" not in page.url
        page.close()
    complaints[:] = [each for each in complaints if not re.search("ERR_CONNECTION|status of 401", each)]


def test_a_server_that_was_given_its_key_prints_none_into_its_log(server):
    assert "key=" not in server.log_text("gateway")
    assert server.key not in server.log_text("gateway")


def test_the_page_s_files_need_no_key_and_nothing_else_is_served(server):
    page = server.request("GET", "/", key="")
    assert "default-src 'none'" in (policy := page.headers["content-security-policy"])
    assert "unsafe" not in policy
    assert server.request("GET", "/", key="", headers={"If-None-Match": page.headers["etag"]}).status_code == 304
    for route in ("/page/__init__.py", "/page/..%2F__init__.py", "/page/absent.js"):
        assert server.request("GET", route, key="").status_code == httpx2.codes.UNAUTHORIZED
        assert server.request("GET", route).status_code == httpx2.codes.NOT_FOUND


def test_a_typed_read_only_key_sees_no_editing_controls_and_signs_out(visit, server, api, name, audit):
    api.upload([("a.jpg", PHOTOS[0]), ("b.jpg", PHOTOS[0] + b"\0")])
    api.tag("a.jpg", add=["kite"])
    assert len(list(api.duplicates())) == 1
    page = visit(url=server.url)
    page.get_by_label("API key").wait_for()
    audit(page)
    page.get_by_label("API key").fill(api.create_key(collections=[name]).key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Images", "Duplicates", "Models"])

    def shows_no_editing(sign):
        expect(sign).to_be_visible()
        assert page.get_by_role("button", name=EDITING).count() == page.get_by_role("checkbox").count() == 0

    page.get_by_role("link", name="a.jpg").click()
    shows_no_editing(page.get_by_role("dialog").get_by_role("link", name="kite"))
    page.keyboard.press("Escape")
    for view, sign in (("Duplicates", "2 copies"), ("Models", "default")):
        page.get_by_role("link", name=view).click()
        shows_no_editing(page.get_by_role("heading", name=sign))
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert server.key not in (kept := page.evaluate("JSON.stringify([localStorage, sessionStorage])"))
    assert "sw_" not in kept


def test_names_and_tags_stay_text_on_a_dark_phone(visit, server, api, audit):
    markup = "<img src=x onerror=alert(1)>&#key=1" + "w" * 80
    api.upload([(f"{markup}.jpg", PHOTOS[0])])
    api.tag(f"{markup}.jpg", add=[markup])
    page = visit(color_scheme="dark", viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    page.get_by_text("Filters").tap()
    page.get_by_role("link", name=f"{markup} 1").tap()
    expect(page.locator(".chip")).to_have_text(markup)
    audit(page)
    page.locator(".tile a").tap()
    expect(page.get_by_role("dialog").get_by_role("heading").first).to_have_text(f"{markup}.jpg")
    audit(page)
    assert page.locator("img[src=x]").count() == 0
    fetched = page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")
    assert all(url.startswith(server.url) and server.key not in url for url in fetched)
