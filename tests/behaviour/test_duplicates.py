from pathlib import Path

from PIL import ImageDraw

from tests.support.pictures import album, draw, encoded


def groups(client):
    return [[Path(each.path).stem for each in group.images] for group in client.duplicates()]


def test_copies_are_grouped_as_they_come_and_similar_shots_and_told_ones_stay_apart(client, photos):
    album(photos, 10)
    original = draw(50, (800, 600))
    (moved := original.copy()).paste(original.crop((0, 0, 790, 600)), (10, 0))
    ImageDraw.Draw(moved).ellipse((300, 200, 340, 260), "black")
    pictures = {"half": original.resize((400, 300)), "moved": moved, "cropped": original.crop((0, 0, 700, 525))}
    for name, picture in pictures.items():
        (photos / f"{name}.jpg").write_bytes(encoded(picture, quality=50))
    client.ingest(photos)
    assert groups(client) == []

    (photos / "original.png").write_bytes(encoded(original, "PNG"))
    (photos / "again.webp").write_bytes(encoded(original, "WEBP"))
    client.ingest(photos)
    assert groups(client) == [["original", "again", "half"]]
    assert len(list(client.export())) == 15

    client.tell_apart(photos / "original.png", photos / "again.webp")
    [group] = groups(client)
    assert set(group) in ({"original", "half"}, {"again", "half"})
    client.delete(photos / "half.jpg")
    assert groups(client) == []
