import numpy as np
import pytest

from sightword.catalog.ledger import LEAST_TO_INDEX
from sightword.curation import editing
from sightword.models.encoders import Encoders
from sightword.schemas import SearchRequest
from sightword.search.querying import Searcher
from sightword.vision.encoders.preprocessing import squash
from tests.support.pictures import album, draw, save
from tests.support.stages import ingest


def snapshots(library):
    return list(library.settings.home.glob("objects/*/index/*"))


def ranking(searcher, example):
    return {hit.path: hit.score for hit in searcher.search("default", SearchRequest(image_id=str(example), limit=999))}


def test_a_snapshot_with_later_changes_gives_the_cosines_of_brute_force(library, photos):
    paths = [save(photos / f"{seed}.png", seed, format="PNG") for seed in range(LEAST_TO_INDEX)]
    ingest(library, photos)
    searcher = Searcher(library)
    assert len(ranking(searcher, paths[0])) == LEAST_TO_INDEX
    (snapshot,) = snapshots(library)

    paths += [save(photos / f"{seed}.png", seed, format="PNG") for seed in range(LEAST_TO_INDEX, LEAST_TO_INDEX + 5)]
    ingest(library, photos)
    editing.delete(library, "default", [str(paths[1]), str(paths[-1])])
    assert snapshots(library) == [snapshot]

    vectors = Encoders(library.settings).image("standard")([squash(draw(seed), 224) for seed in range(len(paths))])
    expected = dict(zip(map(str, paths), vectors @ vectors[0], strict=True))
    del expected[str(paths[1])], expected[str(paths[-1])]
    found = ranking(searcher, paths[0])
    assert found == pytest.approx(expected, abs=2e-3)
    assert np.all(np.diff(list(found.values())) <= 0)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_a_damaged_snapshot_changes_no_result_and_is_rebuilt(library, photos, damage):
    example, *_ = album(photos, LEAST_TO_INDEX)
    ingest(library, photos)
    before, size = ranking(Searcher(library), example), snapshots(library)[0].stat().st_size
    damage(snapshots(library)[0])
    assert ranking(Searcher(library), example) == pytest.approx(before, abs=1e-6)
    ingest(library, photos)
    assert [path.stat().st_size for path in snapshots(library)] == [size]
