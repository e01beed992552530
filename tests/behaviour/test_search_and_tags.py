import shutil

import pytest
from PIL import Image

from sightword.errors import Invalid, NotFound
from tests.support.pictures import album, draw, encoded, exif, id_of


@pytest.fixture
def paths(client, photos):
    paths = album(photos, 8)
    client.ingest(photos)
    return paths


def found(hits):
    return [hit.path for hit in hits]


def test_an_example_finds_itself_first_by_file_and_by_id(client, paths):
    for example in (paths[3], id_of(paths[3]), id_of(paths[3])[:12]):
        hits = client.search(image=example, limit=5)
        assert (len(hits), hits[0].path, hits[0].score) == (5, str(paths[3]), pytest.approx(1, abs=1e-3))
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_a_box_crops_the_upright_query_by_file_and_by_id(client, paths, tmp_path):
    collage = draw(99, (2400, 1600))
    collage.paste(draw(5, (900, 600)), (1200, 200))
    query = tmp_path / "collage.jpg"
    query.write_bytes(encoded(collage.transpose(Image.Transpose.ROTATE_90), exif=exif(6)))
    client.ingest(query)
    for example in (query, id_of(query)):
        assert found(client.search(image=example, box=(1200, 200, 900, 600), limit=1)) == [str(paths[5])]
    with pytest.raises(Invalid, match="2400×1600"):
        client.search(image=query, box=(2400, 0, 10, 10))


def test_all_tags_must_match_and_they_narrow_any_query(client, paths):
    client.tag(*paths[:4], add=["Summer Trip"])
    client.tag(*paths[2:6], add=["Straße"])
    both, wanted = sorted(map(str, paths[2:4])), ["summer  trip", "STRASSE"]
    assert sorted(found(client.search(tags=wanted))) == both
    assert sorted(found(client.search("words", tags=wanted, cutoff=False))) == both
    assert sorted(found(client.search("words", image=paths[7], tags=wanted))) == both
    assert found(client.search(image=paths[3], tags=wanted, limit=1)) == [str(paths[3])]
    assert client.search(image=paths[3], tags=["nobody's"]) == []


def test_words_change_the_ranking_of_an_example(client, paths):
    scores = [[hit.score for hit in client.search(text, image=paths[0])] for text in (None, "fox", "dog")]
    assert scores[0] != scores[1] != scores[2]


def test_text_finds_what_people_tagged_so_and_never_what_they_rejected(client, paths):
    client.tag(paths[6], add=["Oma Käthe"])
    client.tag(paths[1], remove=["oma käthe"])
    assert found(client.search("OMA Ka\u0308the"))[0] == str(paths[6])
    assert set(found(client.search("oma käthe", cutoff=False))) == set(map(str, paths)) - {str(paths[1])}


def test_a_verdict_overrides_a_prediction_and_an_earlier_verdict(client, paths):
    record = next(record for record in client.export() if record.tags)
    word = record.tags[0].name
    assert record.id in [hit.id for hit in client.search(tags=[word])]

    (rejected,) = client.tag(record.id, remove=[word.upper()])
    assert (rejected.tags, rejected.rejected) == (record.tags[1:], [word.upper()])
    assert record.id not in [hit.id for hit in client.search(tags=[word])]

    (accepted,) = client.tag(record.id, add=[word])
    assert [(tag.score, tag.source) for tag in accepted.tags if tag.name == word] == [(1, "person")]


def test_a_call_that_names_an_unknown_image_changes_nothing(client, paths):
    with pytest.raises(NotFound):
        client.tag(paths[0], "0" * 64, add=["x"])
    with pytest.raises(NotFound):
        client.delete(paths[0], paths[0].with_name("other.jpg"))
    assert (client.search(tags=["x"]), len(list(client.export()))) == ([], 8)


@pytest.mark.parametrize("words", [{"add": [" "]}, {"add": ["a\0b"]}, {"add": ["A"], "remove": ["a"]}, {}])
def test_senseless_tags_are_refused(client, paths, words):
    with pytest.raises(Invalid):
        client.tag(paths[0], **words)


def test_an_image_goes_with_its_last_name(client, photos, paths):
    copy = shutil.copyfile(paths[0], photos / "copy.jpg")
    client.ingest(photos)
    assert not client.delete(paths[0])[0].deleted
    client.ingest(photos)
    assert client.search(image=copy)[0].paths == [str(copy)]
    assert client.delete(copy)[0].deleted
    assert id_of(copy) not in [hit.id for hit in client.search(image=copy)]
