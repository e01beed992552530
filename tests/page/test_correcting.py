import pytest
from playwright.sync_api import expect

from tests.support import themes
from tests.support.pictures import draw, encoded

pytestmark = pytest.mark.xdist_group("page")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def peoples(api, image):
    record = api.show(image)
    return sorted(tag.name for tag in record.tags if tag.source == "person"), sorted(record.rejected)


def test_an_image_shows_what_models_say_and_is_corrected_by_keyboard(visit, api, themed, photos, tmp_path, audit):
    themed(3)
    themes.write_scenes(tmp_path / "masked", range(4))
    api.deactivate("default")
    for kind, data in (("tagger", photos / "tags.csv"), ("classifier", photos), ("segmenter", tmp_path / "masked")):
        api.activate(api.train(kind, data, name=f"our-{kind}").model)
    record = api.show("red-1.png")
    first, second = record.tags
    page = visit(f"image={record.id}")
    viewer = page.get_by_role("dialog")
    expect(viewer.locator(".labels li")).to_have_text(
        [f"{each.name}{each.source} · {each.score:.0%}" for each in (first, second, *record.classes)]
    )
    expect(viewer.locator(".legend a")).to_have_text([segment.name for segment in record.segments])
    expect(viewer.locator(".swatch").first).to_have_css("background-color", f"rgb{record.segments[0].colour}")
    press(page, "m")
    expect(viewer.locator(".mask")).to_be_visible()
    expect(viewer.locator(".mask")).to_have_js_property("naturalWidth", 96)

    press(page, "ArrowDown", "y", "n", "t")
    page.keyboard.type("sunny day; mine\n")
    expect(viewer.get_by_role("button", name="Accept mine")).to_have_attribute("aria-pressed", "true")
    assert peoples(api, record.id) == (sorted([first.name, "mine", "sunny day"]), [second.name])
    audit(page)

    page.locator(".tile").first.wait_for()
    order = page.locator(".tile .caption").all_text_contents()
    press(page, "Escape", "ArrowRight")
    expect(viewer.get_by_role("heading").first).to_have_text(following := order[order.index("red-1.png") + 1])
    press(page, "Escape")
    expect(page.get_by_role("link", name=following)).to_be_focused()


def test_a_selection_is_tagged_rejected_and_removed(visit, api, themed, audit):
    themed(2)
    page = visit()
    page.locator(".tile a").first.focus()
    names = page.locator(".tile .caption").all_text_contents()
    press(page, "Space", "Shift+ArrowRight", "Shift+ArrowRight", "t")
    page.keyboard.type("kite\n")
    expect(page.get_by_text("Added “kite” to 3 images.")).to_be_visible()
    audit(page)
    page.keyboard.type("boat")
    press(page, "Shift+Enter")
    expect(page.get_by_text("Rejected “boat” for 3 images.")).to_be_visible()
    assert [peoples(api, name) for name in names] == [(["kite"], ["boat"])] * 3 + [([], [])] * 3

    press(page, "Escape", "Escape")
    page.get_by_label(f"Select {names[3]}").click()
    page.get_by_role("link", name=names[5]).click(modifiers=["Shift"])
    page.get_by_role("button", name="Remove…").click()
    page.get_by_role("dialog", name="Remove 3 images").get_by_role("button", name="Remove").click()
    expect(page.locator(".tile .caption")).to_have_text(names[:3])
    assert {image.paths[0] for image in api.export()} == set(names[:3])


def test_one_of_two_copies_is_kept_with_the_other_s_tags_and_two_others_are_told_apart(visit, api, audit):
    sizes = {"large": (400, 300), "small": (200, 150)}
    api.upload([(f"{n}-{name}.jpg", encoded(draw(n, size))) for n in (1, 2) for name, size in sizes.items()])
    api.tag("1-small.jpg", add=["kite", "disputed"], remove=["boat"])
    api.tag("1-large.jpg", remove=["Disputed"])
    page = visit("view=duplicates")
    page.get_by_role("button", name="Look for duplicates").click()
    expect(page.locator("figure", has_text="1-large.jpg")).to_contain_text("400 × 300")
    audit(page)
    page.locator("figure", has_text="1-large.jpg").get_by_role("button", name="Keep only this").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(".group")).to_have_count(1)
    page.get_by_role("button", name="Not copies").click()
    expect(page.get_by_role("heading", name="No duplicates")).to_be_visible()
    assert sorted(image.paths[0] for image in api.export()) == ["1-large.jpg", "2-large.jpg", "2-small.jpg"]
    assert peoples(api, "1-large.jpg") == (["kite"], ["Disputed", "boat"])
