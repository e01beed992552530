import pytest
from playwright.sync_api import expect

from tests.support.pictures import PHOTOS, album

pytestmark = pytest.mark.xdist_group("page")


def drop(page, zone, *paths):
    """As the desktop does it, so that folders work too."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session.send("Input.dispatchDragEvent", {"type": "dragEnter", "x": 5, "y": 5, "data": data})
    target = page.locator(".zones > div", has_text=zone)
    while not (box := page.locator(".zones:visible > div", has_text=zone).count() and target.bounding_box()):
        session.send("Input.dispatchDragEvent", {"type": "dragOver", "x": 5, "y": 5, "data": data})
    for step in ("dragOver", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 50, "y": box["y"] + 50, "data": data})


def test_a_dropped_folder_is_added_with_its_failures_explained_and_a_dropped_picture_searches(
    visit, api, photos, audit
):
    paths = album(photos / "trip", 3) + album(photos / "trip/day 2", 120, first=3)
    album(photos / "trip/.thumbnails", 1, first=500)
    (photos / "trip/broken.jpg").write_bytes(PHOTOS[0][:700])
    (photos / "trip/notes.txt").write_text("not a picture")
    page = visit()
    expect(page.get_by_role("link", name="Add images")).to_be_visible()
    drop(page, "Add to", photos / "trip")
    upload = page.locator(".upload")
    expect(upload.get_by_role("heading")).to_have_text("Finished")
    expect(upload.get_by_role("status")).to_have_text("123 added, 1 skipped, 1 failed")
    expect(upload.get_by_role("row", name="trip/broken.jpg")).to_contain_text("truncated")
    expect(upload.get_by_role("row", name="trip/notes.txt")).to_contain_text("not an image")
    assert {image.paths[0] for image in api.export()} == {str(path.relative_to(photos)) for path in paths}
    page.locator(".job summary").click()
    expect(page.locator(".job").get_by_role("row", name="broken.jpg")).to_be_visible()
    audit(page)

    page.get_by_role("link", name="See the images").click()
    expect(page.get_by_text("123 images")).to_be_visible()
    drop(page, "Search by", paths[7])
    expect(page.locator(".chip")).to_have_text("like 0007.jpg")
    expect(page.locator(".tile a").first).to_have_accessible_name("0007.jpg")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Drop it again")


def test_a_large_choice_goes_in_parts_and_takes_up_after_the_connection_is_lost(visit, api, photos, complaints):
    album(photos, 260)
    page = visit("view=add")
    page.get_by_role("button", name="Choose a folder").wait_for()
    page.context.set_offline(True)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a folder").click()
    chooser.value.set_files(photos)
    expect(page.locator(".upload").get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    page.locator(".upload").get_by_role("button", name="Try again").click()
    expect(page.locator(".upload").get_by_role("status")).to_have_text("260 added")
    assert sorted(job.total for job in api.jobs()) == [10, 250]
    complaints[:] = [each for each in complaints if "ERR_INTERNET_DISCONNECTED" not in each]
