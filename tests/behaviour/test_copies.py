import pytest
from PIL import Image
from skimage import data

from sightword.errors import Conflict, Invalid
from tests.support.pictures import exif, id_of

NAMES = ("astronaut", "coffee", "chelsea", "rocket")


def photo(name):
    return Image.fromarray(getattr(data, name)())


def test_a_vocabulary_finds_where_a_part_lies_in_images_old_and_new(client, photos, tmp_path):
    for name in NAMES:
        photo(name).save(photos / f"{name}.jpg", quality=90)
    Image.new("RGB", (50, 40)).save(photos / "blank.png")
    client.ingest(photos)
    photo("coffee").crop((200, 100, 500, 300)).rotate(90, expand=True).resize((160, 240)).save(
        part := tmp_path / "a.jpg"
    )
    with pytest.raises(Conflict, match="sightword train vocabulary"):
        client.search(image=part, copies=True)

    assert client.train("vocabulary", name="copies").model == "copies@1"
    assert client.backlog("copies").originals == 0
    assert client.activate("copies").done == 5
    (hit,) = client.search(image=part, copies=True)
    assert (hit.id, hit.box) == (id_of(photos / "coffee.jpg"), pytest.approx((200, 100, 300, 200), abs=4))
    assert hit.corners[0] == pytest.approx((500, 100), abs=4)

    # A poster that is stored on its side, with the cat pasted in.
    poster = photo("immunohistochemistry").resize((1800, 1400))
    poster.paste(photo("chelsea").resize((902, 600)), (800, 700))
    poster.rotate(90, expand=True).save(photos / "poster.jpg", exif=exif(6))
    client.ingest(photos)
    cat, pasted = id_of(photos / "chelsea.jpg"), id_of(photos / "poster.jpg")
    assert [hit.id for hit in client.search(image=cat, copies=True)] == [cat, pasted]
    hits = {hit.id: hit.box for hit in client.search(image=cat, box=(100, 50, 250, 200), copies=True)}
    assert hits[pasted] == pytest.approx((1000, 800, 500, 400), abs=12)

    client.tag(pasted, add=["poster"])
    assert [hit.id for hit in client.search(image=cat, copies=True, tags=["poster"])] == [pasted]
    client.delete(pasted)
    assert [hit.id for hit in client.search(image=cat, copies=True)] == [cat]
    photo("camera").save(stranger := tmp_path / "b.png")
    assert client.search(image=stranger, copies=True) == client.search(image=photos / "blank.png", copies=True) == []
    with pytest.raises(Invalid, match="--copies"):
        list(client.predict("copies", [part]))


def test_a_vocabulary_learns_from_a_folder_and_is_judged_on_classes(client, photos):
    for name in NAMES[1:]:
        (photos / name).mkdir()
        for angle in (0, 30):
            photo(name).rotate(angle).reduce(2).save(photos / name / f"{angle}.png")
    client.train("vocabulary", photos, name="float", method="kmeans", settings={"words": 800})
    assert (client.model("float").labels, client.model("float").examples) == (800, 6)
    assert client.report(client.evaluate("float", photos)).mean_average_precision == 1
    assert list(client.export()) == []
