"""Keywords in from files and tables, and out to sidecars."""

import os
import re
import secrets
import shlex
import shutil

import pytest

from sightword.errors import Conflict, NotFound
from tests.support import files, themes
from tests.support.deployments import ROOT
from tests.support.files import exiftool, packet, read_back
from tests.support.pictures import PHOTOS, album, draw, encoded, save, tarred, zipped


def given(client, image):
    return {tag.name: tag.source for tag in client.show(image).tags if tag.source != "default"}


def found(client, *tags):
    return sorted(os.path.basename(hit.path) for hit in client.search(tags=tags))


@pytest.fixture
def guessed(client, photos):
    """A photo, and a word that the built-in tagger gives it."""
    album(photos / "all", 8)
    client.ingest(photos / "all")
    record = next(record for record in client.export() if record.tags)
    client.delete(*(each.id for each in client.export() if each.id != record.id))
    return photos / "all" / os.path.basename(record.paths[0]), record.tags[0].name


def test_embedded_keywords_and_both_sidecars_become_tags_and_edits_are_noticed(client, photos):
    date = "<exif:DateTimeOriginal>{}</exif:DateTimeOriginal>".format
    photo = save(photos / "a.jpg", 1, xmp=packet(date("2001-02-03T04:05:06"), dc_subject=["inside", "Shared"]))
    (photos / "a.XMP").write_bytes(packet(dc_subject=["short", "shared"]))
    (photos / "a.jpg.xmp").write_bytes(packet(date("1999-12-31"), dc_subject=["long"]))
    assert (job := client.ingest(photos)).done == 1
    assert given(client, photo) == dict.fromkeys(["inside", "long", "shared", "short"], "metadata")
    assert (client.show(photo).taken, job.skipped) == ("1999-12-31T00:00:00", 2)

    client.tag(photo, add=["Inside"], remove=["SHORT"])
    cursor = client.changes().cursor
    (photos / "a.jpg.xmp").write_bytes(packet(dc_subject=["edited"]))
    client.ingest(photo)
    assert given(client, photo) == {"Inside": "person", "edited": "metadata", "shared": "metadata"}
    assert [change.taken for change in client.changes(cursor).changes] == ["2001-02-03T04:05:06"]

    (photos / "a.jpg.xmp").write_bytes(packet(dc_subject=["half"])[:300])
    for _ in range(2):
        job = client.ingest(photos)
        assert (job.failed, job.warned, "a.jpg.xmp" in job.warnings[0].reason) == (0, 1, True)
    assert "edited" in given(client, photo)

    (photos / "a.jpg.xmp").unlink()
    (photos / "a.XMP").unlink()
    assert client.ingest(photos).warned == 0
    assert given(client, photo) == {"Inside": "person", "Shared": "metadata"}


def test_a_copy_s_sidecar_goes_with_its_name(client, photos):
    photo = save(photos / "a.jpg", 1)
    shutil.copyfile(photo, photos / "b.jpg")
    (photos / "b.xmp").write_bytes(packet(dc_subject=["of the copy"]))
    client.ingest(photos)
    assert list(given(client, photo)) == ["of the copy"]
    client.delete(photos / "b.jpg")
    assert not given(client, photo)


@pytest.mark.parametrize("pack", [zipped, tarred, None])
def test_sidecars_travel_in_archives_and_uploads(client, pack):
    entries = [("x/a.jpg", PHOTOS[0]), ("x/b.jpg", PHOTOS[1]), ("x/a.xmp", packet(dc_subject=["beside"]))]
    client.upload([("all", pack(entries))] if pack else entries)
    assert found(client, "beside") == ["a.jpg"]


def test_sidecars_in_a_bucket_are_read_and_their_edits_noticed(client, minio):
    folder = f"allowed/{secrets.token_hex(4)}"
    objects = {"a.jpg": PHOTOS[0], "a.k/b.jpg": PHOTOS[1], "a.xmp": packet(dc_subject=["first"]), "b.jpg": PHOTOS[2]}
    minio.put("sources", {f"{folder}/{name}": data for name, data in objects.items()})
    client.ingest(f"s3://sources/{folder}")
    assert found(client, "first") == ["a.jpg"]
    minio.put("sources", {f"{folder}/a.xmp": packet(dc_subject=["second"])})
    client.ingest(f"s3://sources/{folder}/a.jpg")
    assert (found(client, "first"), found(client, "second")) == ([], ["a.jpg"])


def test_any_level_finds_its_children_and_namesakes_stay_apart(client, photos):
    land = save(
        photos / "land.jpg", 1, xmp=packet(lr_hierarchicalSubject=["Places|Asia|Turkey"], dc_subject=["Turkey"])
    )
    bird, other = save(photos / "bird.jpg", 2), save(photos / "other.jpg", 3)
    client.ingest(photos)
    client.tag(bird, add=["Birds|turkey"])
    client.tag(other, add=["Placesx|100%_"])
    assert list(given(client, land)) == ["Places|Asia|Turkey"]
    for word in ("PLACES", "places|asia", "Asia", "Places|Asia|Turkey"):
        assert found(client, word) == ["land.jpg"]
    assert (found(client, "Birds|Turkey"), found(client, "Birds|turkey", "Places")) == (["bird.jpg"], [])
    assert (found(client, "100%_"), found(client, "100")) == (["other.jpg"], [])
    assert client.search("asia")[0].path == str(land)
    assert found(client, "turkey") == ["bird.jpg", "land.jpg"]


def test_a_table_s_rows_find_their_images_or_fail_alone(client, photos):
    first, second, third = save(photos / "x/a.jpg", 1), save(photos / "y/a.jpg", 2), save(photos / "y/Ä.jpg", 3)
    client.ingest(photos)
    client.upload([("b.jpg", PHOTOS[9])], ["sku-1"])
    save(photos / "z/Ä.jpg", 4)
    rows = ["x/a.jpg,near", r"D:\old\y\a.jpg,far", "ä.JPG,bare", "sku-1,by ref", "a.jpg,which", "z/Ä.jpg,new", "q.jpg,"]
    (photos / "tags.csv").write_text("\n".join(["file,keywords", *rows]), "utf-16")
    result = client.import_tags(photos / "tags.csv")
    assert [list(given(client, each)) for each in (first, second, third, "sku-1")] == [
        ["near"],
        ["far"],
        ["bare"],
        ["by ref"],
    ]
    assert (result.rows, [(each.row, each.unknown) for each in result.failures]) == (4, [(6, False), (7, True)])


def test_sidecars_under_a_folder_are_read_back_by_exiftool(client, photos, tmp_path, guessed):
    photo, guess = guessed
    (photos / "raw").mkdir()
    (photos / "raw/r.NEF").write_bytes(files.raw(draw(50)))
    client.ingest(photos / "raw")
    client.tag(photo, photos / "raw/r.NEF", add=["Places|Köln & Bonn", "<上海>"])
    out = tmp_path / "out"
    assert client.export_xmp(out).written == 2
    for sidecar in (out / "all" / f"{photo.name}.xmp", out / "raw/r.xmp"):
        expected = [["<上海>", "Köln & Bonn"], ["<上海>", "Places|Köln & Bonn"], ["OK"]]
        assert read_back(sidecar, "Subject", "HierarchicalSubject") == expected[:2]
        assert exiftool("-validate", "-s3", sidecar).split() == expected[2]

    with pytest.raises(Conflict, match="--force"):
        client.export_xmp(out)
    with pytest.raises(NotFound, match="default, metadata, person"):
        client.export_xmp(out, sources=["people"])
    assert client.export_xmp(tmp_path / "some", sources=["default"], tags=[guess]).written
    assert guess in read_back(next((tmp_path / "some").rglob("*.jpg.xmp")), "Subject")[0]


def test_uploaded_names_stay_inside_the_folder_and_collisions_are_refused(client, tmp_path):
    client.upload([("../../a.jpg", PHOTOS[0]), ("a.jpg", PHOTOS[1])], ["up", "plain"])
    client.tag("up", add=["x"])
    assert "not on this machine" in client.export_xmp(None).failures[0].reason
    client.export_xmp(tmp_path / "deep/out")
    assert list(tmp_path.rglob("*.xmp")) == [tmp_path / "deep/out/a.jpg.xmp"]
    client.tag("plain", add=["y"])
    with pytest.raises(Conflict, match="would both have"):
        client.export_xmp(tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_an_existing_sidecar_loses_only_what_we_wrote_and_withdrew(client, photos):
    photo, damaged, changed = (save(photos / f"{name}.jpg", seed) for seed, name in enumerate("abc"))
    sidecar = photos / "a.xmp"
    exiftool("-Subject=theirs", "-TagsList=Their/path", "-Rating=4", "-XMP-crs:Exposure2012=0.5", sidecar)
    (photos / "b.xmp").write_bytes(b"<broken")
    client.ingest(photos)
    client.tag(photo, damaged, changed, add=["Our|one", "two"], remove=["theirs"])
    save(changed, 9)
    result = client.export_xmp(None)
    assert (result.written, sorted(each.path for each in result.failures)) == (1, [str(damaged), str(changed)])
    assert (photos / "b.xmp").read_bytes() == b"<broken"
    assert read_back(sidecar, "TagsList") == [["Our/one", "Their/path", "two"]]
    assert client.export_xmp(None).unchanged == 1

    client.ingest(photo)
    client.tag(photo, remove=["Our|one"])
    client.export_xmp(None, sources=["metadata"])
    expected = [["theirs", "two"], ["Their/path", "two"], ["4"], ["0.5"]]
    assert read_back(sidecar, "Subject", "TagsList", "Rating", "Exposure2012") == expected


def test_a_raw_file_and_its_jpeg_get_a_sidecar_each(client, photos):
    (photos / "a.nef").write_bytes(files.raw(draw(1)))
    (photos / "a.jpg").write_bytes(encoded(draw(2)))
    client.ingest(photos)
    for name in ("nef", "jpg"):
        client.tag(photos / f"a.{name}", add=[name])
    client.export_xmp(None)
    client.ingest(photos)
    assert [read_back(photos / name, "Subject") for name in ("a.xmp", "a.jpg.xmp")] == [[["nef"]], [["jpg"]]]
    assert given(client, photos / "a.jpg") == {"jpg": "person"}


def test_exporting_a_model_s_path_does_not_cost_people_their_word_of_that_name(client, photos):
    themes.write(photos / "data", 3)
    client.activate(client.train("tagger", photos / "data/tags.csv", name="house").model)
    theirs, plain = photos / "own/a.png", photos / "own/b.png"
    theirs.parent.mkdir()
    themes.themed("green", 0).save(plain)
    themes.themed("green", 1).save(theirs)
    exiftool("-Subject=dots", "-overwrite_original", theirs)
    client.ingest(theirs.parent)
    assert client.export_xmp(None).written == 2
    exiftool("-HierarchicalSubject=", "-Relation=", "-overwrite_original", photos / "own/b.png.xmp")
    client.ingest(theirs.parent)
    assert given(client, plain) == {"green": "house", "Pattern|dots": "house"}
    assert given(client, theirs) == given(client, plain) | {"dots": "metadata"}


@pytest.mark.parametrize("rewrite", ["none", "known properties alone", "keywords alone", "the manual's command"])
def test_a_model_s_words_never_come_back_as_people_s(client, new_client, guessed, rewrite):
    photo, guess = guessed
    sidecar = photo.with_name(f"{photo.name}.xmp")
    client.tag(photo, add=["Mine|own"])
    client.export_xmp(None, sources=["person", "default"])
    if rewrite == "the manual's command":
        exiftool("-Subject=inside", "-overwrite_original", photo)
        [line] = re.findall(r"^exiftool (.*?[^\\])$", (ROOT / "docs/tags.md").read_text(), re.MULTILINE | re.DOTALL)
        for _ in range(2):
            exiftool(*shlex.split(line.replace("\\\n", "").replace("~/Pictures", str(photo.parent))))
        assert read_back(photo, "Subject") == [sorted([*read_back(sidecar, "Subject")[0], "inside"])]
        sidecar.unlink()
    elif rewrite != "none":
        old = sidecar.rename(sidecar.with_name("old.xmp"))
        exiftool("-tagsFromFile", old, "-all:all" if rewrite.startswith("known") else "-Subject", sidecar)
        assert guess in read_back(sidecar, "Subject")[0]

    for library in [client, *[new_client()] * (rewrite != "keywords alone")]:
        library.ingest(photo)
        assert {"Mine|own"} <= given(library, photo).keys() <= {"Mine|own", "own", "inside"}
