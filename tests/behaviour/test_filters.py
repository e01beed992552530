"""Filters against the same conditions worked out from the records."""

import random
from collections import Counter

import pytest

from sightword.errors import Invalid
from tests.support.files import packet
from tests.support.pictures import save

WORDS = ["a", "b", "c", "d"]
DATES = ["2019-12-31T23:59:59", "2020-01-01T00:00:00", "2020-06-30T23:59:59", "2020-07-01T00:00:00", None]
FOLDERS = ["trip", "trip/day 1", "trip2"]


def passes(image, tags=(), any_tags=(), not_tags=(), folder=None, taken_from=None, taken_to=None):
    own = {tag.name for tag in image.tags}
    is_dated = (
        image.taken and (taken_from or "") <= image.taken and image.taken[: len(taken_to or "")] <= (taken_to or "")
    )
    return (
        own >= set(tags)
        and (not any_tags or own & set(any_tags))
        and not own & set(not_tags)
        and (not folder or image.paths[0].startswith(f"{folder}/"))
        and (is_dated or not (taken_from or taken_to))
    )


def test_any_mix_of_filters_narrows_searches_exports_and_facets_alike(client, photos):
    chance = random.Random(0)
    for seed in range(30):
        date = f"<exif:DateTimeOriginal>{chance.choice(DATES) or ''}</exif:DateTimeOriginal>"
        save(
            photos / chance.choice(FOLDERS) / f"{seed}.jpg", seed, xmp=packet(date, dc_subject=chance.sample(WORDS, 2))
        )
    client.ingest(photos)
    records, example = list(client.export()), next(photos.rglob("*.jpg"))
    ranking = [hit.id for hit in client.search(image=example, limit=99)]
    choices = {
        **{name: [[word] for word in WORDS] + [WORDS[:2]] for name in ("tags", "any_tags", "not_tags")},
        "folder": [str(photos / name) for name in FOLDERS],
        "taken_from": ["2020", "2020-06-30"],
        "taken_to": ["2019", "2020-06", "2020-06-30T23:59"],
    }
    for _ in range(25):
        filters = {name: chance.choice(choices[name]) for name in chance.sample(sorted(choices), chance.choice([1, 2]))}
        expected = {image.id: image for image in records if passes(image, **filters)}
        assert {hit.id for hit in client.search(limit=99, **filters)} == expected.keys()
        assert [hit.id for hit in client.search(image=example, limit=3, **filters)] == [
            n for n in ranking if n in expected
        ][:3]
        assert {image.id for image in client.export(**filters)} == expected.keys()
        facets = client.facets(limit=1000, **filters)
        assert facets.images == len(expected)
        assert {each.name: each.images for each in facets.tags} == Counter(
            t.name for each in expected.values() for t in each.tags
        )
    with pytest.raises(Invalid, match="taken_to"):
        client.search(taken_to="30.06.2020")
