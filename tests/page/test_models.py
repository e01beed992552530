import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage import data

from tests.support.pictures import encoded

pytestmark = pytest.mark.xdist_group("page")


def answer(page, theme):
    """By keyboard, as a person who wants that theme. Returns the number of images."""
    expect(page.locator(".cards li").first).to_be_focused()
    names = page.locator(".cards img").evaluate_all("(images) => images.map((image) => image.alt)")
    for name in names:
        page.keyboard.press("y" if name.startswith(theme) else "n")
    return len(names)


def test_a_word_is_taught_measured_and_applied(visit, api, themed, audit):
    ids = themed(45)
    page = visit("view=teach")
    expect(page.get_by_label("The word")).to_be_focused()
    page.keyboard.type("Oma\n")
    for _ in range(2):
        answer(page, "red")
        page.keyboard.press("Enter")
    expect(page.locator(".cards li").first).to_be_focused()
    expect(page.locator(".likeliest img[alt^=red]")).to_have_count(15)
    page.keyboard.type("y" * 10)
    page.keyboard.press("Enter")
    expect(page.locator(".cards li").first).to_be_focused()
    page.get_by_role("button", name="Change the last round").click()
    expect(page.locator(".cards .yes[aria-pressed=true]")).to_have_count(10)
    answer(page, "red")
    audit(page)

    page.get_by_role("button", name="Apply to the collection").click()
    page.get_by_label("Only when sure").click()
    expect(page.get_by_role("heading", name="It would tag")).to_be_visible()
    assert [model.settings for model in api.models() if model.word] == [{"threshold": 0.8}]
    assert sum(api.suggest("Oma").model_dump()[each] for each in ("accepted", "rejected")) == 30
    assert answer(page, "red") == 10
    page.keyboard.press("Enter")
    expect(page.get_by_text("10 of 10 at random were right. With 95% confidence, it is 72% to 100%.")).to_be_visible()
    audit(page)
    page.get_by_role("button", name="Apply", exact=True).click()
    page.get_by_role("link", name="See the images").click()
    expect(page.get_by_text("45 images")).to_be_visible()
    assert {hit.path for hit in api.search(tags=["oma"], limit=200)} == {name for name in ids if "red" in name}
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("region", name="taught-oma")).to_contain_text("100% of 10 checked")


def test_versions_show_their_scores_and_are_activated_and_rolled_back(visit, api, themed, photos, audit):
    themed(5)
    for seed in (1, 2):
        api.train("classifier", photos, name="kinds", seed=seed)
    page = visit("view=models")
    card = page.get_by_role("region", name="kinds")
    expect(card.locator("[data-heading=Accuracy]").first).to_have_text(f"{api.model('kinds').scores['accuracy']:.0%}")
    for verb, model in (("Activate", "kinds@2"), ("Roll back", "kinds@1")):
        card.get_by_role("button", name=f"{verb} {model}").click()
        expect(page.get_by_text(f"{model} is active.")).to_be_visible()
        assert api.model(model).active
    audit(page)
    with page.expect_download() as download:
        card.get_by_role("button", name="Report kinds@1").click()
    download.value.save_as(report := photos / "report.html")
    page.goto(report.as_uri())
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_role("heading").first).to_contain_text("kinds@1")
    audit(page)


def test_copies_are_offered_once_a_vocabulary_is_active_and_their_place_is_shown(visit, api):
    whole = Image.fromarray(data.coffee())
    pictures = {"whole": whole, "part": whole.crop((300, 100, 600, 300)), "other": Image.fromarray(data.chelsea())}
    api.upload([(f"{name}.jpg", encoded(picture, quality=90)) for name, picture in pictures.items()])
    page = visit(f"image={api.show('part.jpg').id}")
    page.get_by_role("link", name="More like this").wait_for()
    assert page.get_by_role("link", name="Find copies").count() == 0
    api.activate(api.train("vocabulary", name="copies").model)
    page.reload()
    page.get_by_role("link", name="Find copies").click()
    expect(page.locator(".tile .caption")).to_have_text(["part.jpg", "whole.jpg"])
    page.get_by_role("link", name="whole.jpg").click()
    found, frame = (page.locator(each).bounding_box() for each in (".box.found", ".frame"))
    shares = [(found["x"] - frame["x"]) / frame["width"], found["height"] / frame["height"]]
    assert shares == pytest.approx([0.5, 0.5], abs=0.03)
