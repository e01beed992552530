"""Training, evaluating and activating, through the client."""

import pytest

from sightword.errors import Conflict, Invalid, NotFound
from sightword.models.methods import METHODS
from tests.support import themes
from tests.support.pictures import id_of

NEVER_UNSURE = {"likeness": 0}  # to the tiny encoder, some stripes are strangers


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    themes.write(folder := tmp_path_factory.mktemp("data"), 6)
    return folder


def said(client, image, source):
    record = client.show(image)
    return sorted(label.name for label in (*record.tags, *record.classes) if label.source == source)


def trained(client, *arguments, **options):
    job = client.train(*arguments, **options)
    assert (job.state, job.error) == ("done", None)
    return job


@pytest.mark.parametrize("method", [m for m in METHODS if m.kind in ("tagger", "classifier")], ids=lambda m: m.name)
def test_a_method_is_trained_evaluated_and_applied_to_old_and_new_images(client, method, data, photos):
    is_tagger = method.kind == "tagger"
    old = themes.write(photos / "old", 2, first=50)
    client.ingest(photos / "old")
    assert (
        trained(
            client,
            method.kind,
            data / "tags.csv" if is_tagger else data,
            name="mine",
            method=method.name,
            settings=NEVER_UNSURE if method.name == "linear" else {},
        ).model
        == "mine@1"
    )
    assert len(client.search("fox", cutoff=False, limit=99)) == len(old)
    model, held_out = client.model("mine"), client.report("mine")
    assert (model.active, model.examples, held_out.images, held_out.in_training) == (False, 18, 3, 0)

    report = client.report(client.evaluate("mine", photos / "old/tags.csv" if is_tagger else photos / "old"))
    assert (report.images, report.at_thresholds.f1 if is_tagger else report.accuracy) == (6, 1)
    job = client.activate("mine")
    assert (job.state, job.done, job.originals) == ("done", 6, 0)  # the evaluation has read them

    new = themes.write(photos / "new", 1, first=60)
    predictions = list(client.predict("mine", new))
    client.ingest(photos / "new")
    for path, theme in (old | new).items():
        assert said(client, path, "mine") == sorted(themes.words_of(theme)[: 1 + is_tagger])
    for each in predictions:
        assert sorted(label.name for label in each.labels) == said(client, each.path, "mine")
    assert len(client.search(tags=["pattern"])) == 9 * is_tagger
    assert len(client.search(classes=["RED", "blue"])) == 6 * (not is_tagger)


def test_versions_take_over_roll_back_and_are_deleted(client, data, photos):
    path = next(iter(themes.write(photos, 1, first=50)))
    client.ingest(photos)
    (renamed := data / f"{id(client)}.csv").write_text((data / "tags.csv").read_text().replace(",red", ",rot"))
    for table in (data / "tags.csv", renamed):
        trained(client, "tagger", table, name="house")
    assert len({model.data_hash for model in client.models()}) == 3
    assert [model.name for model in client.models() if model.active] == ["default"]

    for version, word, labelled in (("house@1", "red", 3), ("house", "rot", 3), ("house@1", "red", 0)):
        cursor = client.changes().cursor
        assert client.activate(version).total == labelled
        assert said(client, path, "house") == ["Pattern|stripes", word]
        assert len(client.changes(cursor).changes) == 3
    with pytest.raises(Conflict, match="Deactivate it first"):
        client.delete_model("house@1")
    assert client.delete_model("house").version == 2
    assert trained(client, "tagger", renamed, name="house").model == "house@3"
    client.deactivate("house")
    client.deactivate("default")
    assert client.show(path).tags == []
    with pytest.raises(NotFound):
        client.activate("house@2")


def test_the_collection_s_own_tags_teach_and_untagged_images_are_not_counter_examples(client, photos):
    paths = themes.write(photos, 10)
    client.ingest(photos)
    reds, blues = ([path for path in paths if paths[path] == theme] for theme in ("red", "blue"))
    with pytest.raises(Invalid, match="reserved"):
        client.train("tagger", name="person")
    assert "no labelled image" in client.train("tagger", name="own").error

    client.tag(*reds[:3], add=["Oma"])
    client.tag(*blues[:2], remove=["oma"])
    round = client.suggest("OMA", limit=7)
    assert (round.accepted, round.rejected) == (3, 2)
    assert {hit.path for hit in round.best} == set(map(str, reds[3:]))
    assert not {hit.path for hit in round.candidates} & set(map(str, reds[:3] + blues[:2]))
    client.activate(trained(client, "tagger", name="own").model)
    assert {hit.path for hit in client.search(tags=["oma"], limit=99)} == set(map(str, reds))


def test_a_house_list_holds_the_words_and_reports_the_others(client, data, tmp_path):
    (tmp_path / "list.txt").write_text("[Colours]\n\tRot\n\t\t{red}\n\tgreen\n\tmauve\nBirds\n\tgreen jay\n", "utf-16")
    trained(client, "tagger", data / "tags.csv", name="house", words=tmp_path / "list.txt")
    report = client.report("house")
    assert {row.name for row in report.labels} == {"Colours|Rot", "Colours|green", "Colours|mauve", "Birds|green jay"}
    assert report.outside == {"Pattern|stripes": 12, "Pattern|dots": 6, "blue": 6}
    assert not any(row.validated for row in report.labels)

    report = client.report(job := client.evaluate("house", data / "tags.csv"))
    assert (report.images, report.in_training) == (12, 12)
    assert b"in the training set" in client.report_page(job)
    trained(client, "tagger", name="bare", words=["cat", "dog"])
    assert len(next(client.predict("bare", [data / "red/0.png"], top=2)).labels) == 2


def test_bad_examples_fail_alone_and_bad_requests_say_why(client, data, photos):
    themes.write(photos, 2)
    (photos / "cut.png").write_bytes((photos / "red/0.png").read_bytes()[:99])
    with (photos / "tags.csv").open("a") as table:
        table.write("gone.png,red\ncut.png,red\n")
    job = trained(client, "tagger", photos / "tags.csv", name="some", settings={"ridge": "0.7"}, seed=5)
    reasons = sorted(each.reason for each in job.failures)
    assert ("truncated" in reasons[0], "row 8 of tags.csv" in reasons[1], len(reasons)) == (True, True, 2)
    model = client.model("some")
    assert (model.examples, model.seed, model.settings["ridge"]) == (6, 5, 0.7)

    for options, message in (
        ({"method": "svm"}, "linear, bow"),
        ({"settings": {"C": 1}}, "strength"),
        ({"settings": {"strength": -1}}, "greater"),
    ):
        with pytest.raises(Invalid, match=message):
            client.train("classifier", data, name="other", **options)
    with pytest.raises(Conflict, match="is a tagger"):
        client.train("classifier", data, name="some")
    (photos / "one.csv").write_text("path,label\nred/0.png,red\nred/1.png,red\n")
    assert "two classes" in client.train("classifier", photos / "one.csv", name="other").error


def test_given_validation_data_is_never_learnt_from_and_mistakes_are_shown_as_text_and_pictures(client, data, photos):
    themes.write(photos, 2, first=50)
    (photos / "<b>").mkdir()
    odd = (photos / "red/50.png").rename(photos / "<b>/50.png")
    assert "only in the validation data" in client.train("classifier", data, name="c", val=photos).error
    odd = odd.rename(photos / "blue/<b>.png")
    trained(client, "classifier", data, name="c", val=photos, settings=NEVER_UNSURE)
    report = client.report("c")
    assert (client.model("c").examples, report.images, report.accuracy) == (18, 6, 5 / 6)
    assert [(each.true, each.predicted, each.count) for each in report.confusions] == [("blue", "red", 1)]
    assert [each.id for each in report.mistakes] == [id_of(odd)]
    page = client.report_page("c").decode()
    assert (page.count("<img"), page.count("<svg"), "<b>" in page, "&lt;b&gt;.png" in page) == (1, 2, False, True)
