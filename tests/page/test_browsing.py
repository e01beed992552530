import csv
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support import themes
from tests.support.pictures import draw, encoded, exif

pytestmark = pytest.mark.xdist_group("page")


def shows(page, names):
    expect(page.locator(".tile .caption")).to_have_text(list(names))


def reaches(page, field):
    """Anywhere in the address, as the page may put its fields in another order."""
    expect(page).to_have_url(re.compile(f"[#&]{re.escape(field)}(&|$)"))


def test_facets_words_and_examples_are_in_the_address_and_back_retraces_them(visit, api, themed, audit):
    ids = themed(3)
    api.deactivate("default")
    api.tag("red-0.png", "red-1.png", "blue-0.png", add=["kite"])
    api.tag("red-1.png", add=["torn"])
    page = visit()
    page.get_by_role("link", name="kite 3").click()
    expect(page.locator(".tile")).to_have_count(3)
    page.get_by_role("link", name="Without torn").click()
    expect(page.locator(".tile")).to_have_count(2)
    audit(page)
    page.get_by_role("button", name="Export").click()
    audit(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as table:
        assert {row["path"] for row in csv.DictReader(table)} == {"red-0.png", "blue-0.png"}

    page.get_by_role("link", name="Remove kite").click()
    expect(page.locator(".tile")).to_have_count(8)
    page.keyboard.press("/")
    page.keyboard.type("a quick fox\n")
    reaches(page, "text=a+quick+fox")
    page.goto(f"{page.url}&nearest=1")
    by_words = [hit.path for hit in api.search("a quick fox", not_tags=["torn"], cutoff=False)]
    shows(page, by_words)
    page.get_by_role("link", name="green-1.png").click()
    page.get_by_role("link", name="More like this").click()
    shows(page, by_example := [hit.path for hit in api.search(image=ids["green-1.png"])])
    page.reload()
    shows(page, by_example)
    page.go_back()
    expect(page.get_by_role("dialog").get_by_role("heading").first).to_have_text("green-1.png")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("searchbox")).to_have_value("a quick fox")
    shows(page, by_words)

    page.get_by_label("Filter by a tag").fill("absent")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Remove a filter to see more")).to_be_visible()


def test_a_drawn_box_searches_by_that_part_of_the_upright_image(visit, api, themed):
    themed(2)
    both = Image.new("RGB", (192, 64))
    both.paste(themes.themed("red", 9))
    both.paste(themes.themed("blue", 9), (96, 0))
    api.upload([("both.tif", encoded(both.rotate(90, expand=True), "TIFF", exif=exif(6)))])
    page = visit()
    page.get_by_role("link", name="both.tif").click()
    expect(page.locator(".frame .picture")).to_have_js_property("naturalWidth", 192)
    frame = page.locator(".frame").bounding_box()
    page.mouse.move(frame["x"] + frame["width"] / 2 + 1, frame["y"] + 1)
    page.mouse.down()
    page.mouse.move(frame["x"] + frame["width"] + 20, frame["y"] + frame["height"] + 20, steps=2)
    page.mouse.up()
    page.get_by_role("button", name="Search this part").click()
    reaches(page, "box=96%2C0%2C95%2C63")
    shows(page, names := [hit.path for hit in api.search(image="both.tif", box=(96, 0, 95, 63))])
    assert names[0].startswith("blue")

    page.get_by_role("link", name="both.tif").click()
    page.get_by_role("button", name="Search a part").click()
    for key in ("ArrowLeft", "Shift+ArrowUp", "Enter"):
        page.keyboard.press(key)
    reaches(page, "box=40%2C16%2C96%2C29")


def test_scrolling_reaches_every_image_with_few_elements_and_back_returns_to_the_place(visit, api):
    api.upload([(f"{n}.jpg", encoded(draw(n, (48, 32)))) for n in range(260)])
    page = visit(viewport={"width": 1000, "height": 700})
    page.locator(".tile").first.wait_for()
    seen, most = page.evaluate("""async () => {
        const [seen, pause] = [new Set(), () => new Promise(requestAnimationFrame)];
        let most = 0;
        for (let frames = 0; seen.size < 260 && frames < 3000; frames += 1) {
            const tiles = document.querySelectorAll(".tile a");
            tiles.forEach((tile) => seen.add(tile.ariaLabel));
            most = Math.max(most, tiles.length);
            scrollBy(0, 500);
            await pause();
        }
        return [seen.size, most];
    }""")
    assert (seen, most < 45) == (260, True)
    page.evaluate("scrollTo(0, 9000)")
    page.get_by_role("link", name="Models").dispatch_event("click")  # without scrolling to it
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    page.go_back()
    page.locator(".tile").first.wait_for()
    assert page.evaluate("scrollY") == 9000
