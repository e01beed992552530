"""Applying a taught word, and measuring its precision."""

import pytest
from scipy.stats import binomtest

from sightword.errors import Invalid
from sightword.training.taught import model_name
from tests.support import themes
from tests.support.pictures import PHOTOS


def tagged(client, word):
    return {hit.path: hit.score for hit in client.search(tags=[word], limit=999)}


def test_precision_counts_only_whole_random_samples_and_a_second_word_leaves_the_first_alone(client, photos):
    paths = themes.write(photos, 30)
    client.ingest(photos)
    reds, greens, blues = ([str(path) for path in paths if paths[path] == theme] for theme in themes.THEMES)
    with pytest.raises(Invalid, match="at least one"):
        client.learn_word("Oma")
    with pytest.raises(Invalid, match="not a taught word"):
        client.check_word("default")
    with pytest.raises(Invalid, match="has no method"):
        client.train("tagger", name="own", method="taught")
    client.tag(*reds[:5], add=["Oma"])
    client.tag(*greens[:3], *blues[:3], remove=["Oma"])
    model = client.learn_word("Oma")
    assert (model.name, model.word, model.examples, model.active) == ("taught-oma", "Oma", 11, False)

    passing = {each.path for each in client.predict(model.name, reds[5:] + greens[3:] + blues[3:]) if each.labels}
    assert len(passing) > 20
    check = client.check_word(model.name)
    sample = [hit.path for hit in check.sample]
    assert (check.images, check.is_exact, check.precision, len(sample)) == (len(passing), True, None, 10)
    assert set(sample) < passing <= set(reds)
    outside = min(passing.difference(sample))
    client.tag(*sample[:3], outside, remove=["Oma"])
    check = client.check_word(model.name)
    assert (check.checked, [hit.path for hit in check.sample]) == (0, sample[3:])
    client.tag(*sample[3:], add=["Oma"])
    check = client.check_word(model.name)
    assert (check.checked, check.right, client.model(model.name).scores) == (10, 7, {"precision": 0.7})
    assert check.interval == pytest.approx(tuple(binomtest(7, 10).proportion_ci(method="wilson")))

    client.activate(model.name)
    assert (before := tagged(client, "oma")).keys() == {*reds[:5], *passing} - {*sample[:3], outside}
    client.tag(*blues[:15], add=["Opa"])
    client.tag(*reds[:3], *greens[:3], remove=["Opa"])
    client.activate(client.learn_word("Opa").name)
    assert (tagged(client, "oma"), tagged(client, "opa").keys()) == (before, set(blues))
    later = themes.write(photos / "later", 1, first=50)
    client.ingest(*later)
    assert tagged(client, "oma").keys() - before.keys() == {str(photos / "later/red/50.png")}


def test_answers_in_another_collection_or_on_deleted_images_do_not_count(new_client):
    ours, theirs = new_client(), new_client()
    for client in (ours, theirs):
        client.upload([("a.jpg", PHOTOS[0]), ("b.jpg", PHOTOS[1])])
        client.tag("a.jpg", "b.jpg", remove=["kite"])
    ours.delete("a.jpg")
    assert ours.suggest("kite").model_dump() == {"accepted": 0, "rejected": 1, "candidates": [], "best": []}
    ours.delete("b.jpg")
    assert ours.suggest("kite").rejected == 0


def test_each_word_has_a_model_name_of_its_own():
    words = ["red car", "red-car", "Red|Car", "red  car!", "猫", "?", "!", "x" * 199, "x" * 200]
    assert len(set(map(model_name, words))) == len(words)
    assert model_name("Red Car") == "taught-red-car"
