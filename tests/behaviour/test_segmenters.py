"""Training segmenters, applying them, and getting the masks out."""

import io
import warnings

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from sightword.errors import Conflict, Invalid, NotFound
from tests.support import themes
from tests.support.pictures import encoded, exif, id_of

QUICK = {"dense": {}, "textonboost": {"rounds": 60, "textons": 12, "edge_weight": 5, "potts_weight": 1}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    themes.write_scenes(folder := tmp_path_factory.mktemp("masked"), range(10))
    return folder


def numbers(png):
    picture = Image.open(io.BytesIO(png))
    assert picture.getpalette()[:9] == np.ravel(list(themes.THEMES.values())).tolist()
    return np.asarray(picture)


@pytest.mark.parametrize("method", QUICK)
def test_a_segmenter_is_trained_evaluated_and_applied_to_old_and_new_images(client, data, photos, method):
    truths = themes.write_scenes(photos, [20, 21])
    client.ingest(photos / "images")
    job = client.train("segmenter", data, name="parts", method=method, settings=QUICK[method])
    assert (job.state, job.error, client.report("parts").images) == ("done", None, 2)
    report = client.report(evaluation := client.evaluate("parts", photos))
    assert min(report.accuracy, report.class_accuracy, report.mean_iou) > 0.75
    assert client.report_page(evaluation).count(b"<img") == 2 * len(report.mistakes)

    job = client.activate("parts")
    assert (job.originals, job.done, job.stages["segmentation"].done) == (2, 2, 2)
    found = {path: numbers(client.mask(id_of(path))) for path in truths}
    assert np.mean([found[path] == truth for path, truth in truths.items()]) == pytest.approx(report.accuracy)

    pixels, truth = themes.scene(22, (1500, 1000))
    (turned := photos / "turned.jpg").write_bytes(encoded(Image.fromarray(np.rot90(pixels)), exif=exif(6)))
    client.ingest(turned)
    record, mask = client.show(turned), numbers(client.mask(id_of(turned)))
    assert (mask.shape, record.pending) == (truth.shape, False)
    assert (mask == truth).mean() > 0.8 or method == "textonboost"  # whose textures have a scale
    for segment in record.segments:
        inside = mask == list(themes.THEMES).index(segment.name)
        assert segment.share == pytest.approx(inside.mean(), abs=0.003)
        x, y, width, height = segment.boxes[0]
        assert inside[y : y + height, x : x + width].any()
        for offset, passes in ((-0.1, True), (0.1, False)):
            portion = f"{segment.name.upper()}:{min(100, max(0, 100 * segment.share + offset)):.2f}%".replace(
                "100.00", "100"
            )
            assert (record.id in [hit.id for hit in client.search(segments=[portion])]) == passes or segment.share == 1
    assert Image.open(io.BytesIO(client.overlay(record.id))).width == 1024
    assert (
        numbers(
            next(client.segment("parts", [turned], photos / "out")).mask and (photos / "out/turned.png").read_bytes()
        ).tolist()
        == mask.tolist()
    )


def test_masks_go_out_as_pictures_and_as_coco_and_never_over_an_image(client, data, photos, tmp_path):
    truths = themes.write_scenes(photos, [20, 21])
    client.ingest(photos / "images")
    with pytest.raises(NotFound, match="No segmenter"):
        client.export_masks(tmp_path / "none")
    with pytest.raises(Invalid, match="needs masks"):
        client.train("segmenter", name="parts")
    client.activate(client.train("segmenter", data, name="parts").model)

    assert client.export_masks(tmp_path / "again/masks", overlays=True) == 2
    assert len(list((tmp_path / "again/masks").iterdir())) == 5
    with pytest.raises(Conflict, match="--force"):
        client.export_masks(tmp_path / "again/masks")
    with pytest.raises(Conflict, match="never overwritten"):
        client.export_masks(photos / "images", force=True)
    with pytest.raises(Conflict, match="never overwritten"):
        list(client.segment("parts", [photos / "images"], photos / "images", force=True))

    (file := tmp_path / "masks.json").write_bytes(b"".join(client.export_bytes("coco")))
    theirs = COCO(file)
    assert sorted(each["file_name"] for each in theirs.imgs.values()) == sorted(map(str, truths))
    for id, image in theirs.imgs.items():
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            drawn = sum(theirs.annToMask(each) * each["category_id"] for each in theirs.imgToAnns[id])
        assert np.array_equal(
            drawn - 1, numbers((tmp_path / "again/masks" / image["file_name"].rpartition("/")[2]).read_bytes())
        )
    assert client.report(client.evaluate("parts", file)).accuracy == 1
    assert client.delete(*truths)
