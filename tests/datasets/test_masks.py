import io
import json
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as their

from sightword.datasets import coco, labelled
from sightword.errors import Invalid
from tests.support import themes
from tests.support.pictures import encoded, exif

COLOURS = np.uint8(list(themes.THEMES.values()))


def masks_of(folder, **options):
    data = labelled.read("segmenter", folder, **options)
    return {path: np.asarray(Image.open(io.BytesIO(png))) for path, png in data.masks.items()}, data


def paletted(numbers, colours):
    picture = Image.fromarray(numbers)
    picture.putpalette(np.uint8(colours).tobytes())
    return picture


@pytest.mark.parametrize(
    ("table", "draw"),
    [
        (None, lambda mask: Image.fromarray(COLOURS[mask]).convert("RGBA")),
        (None, lambda mask: paletted(2 - mask, COLOURS[::-1])),
        (None, Image.fromarray),
        (None, lambda mask: Image.fromarray(mask + 1).convert("RGB")),
        ("Class;Colour\nred;#C82828\ngreen;28aa3c\nblue;(40, 70, 210)", lambda mask: Image.fromarray(COLOURS[mask])),
        ("id,name\n0,void\n300,red\n400,green\n500,blue", lambda mask: Image.fromarray(mask.astype("u2") * 100 + 300)),
        ("name\nred\ngreen\nblue", lambda mask: paletted(mask, [(9, 9, 200), (200, 9, 9), (9, 200, 9)])),
    ],
)
def test_masks_read_the_same_however_they_were_drawn(tmp_path, table, draw):
    expected = themes.write_scenes(tmp_path, range(4))
    for path, mask in expected.items():
        (tmp_path / "masks" / path.name).unlink()
        draw(mask).save(tmp_path / "masks" / f"{path.stem}_GT.PNG")
    if table:
        (tmp_path / "classes.csv").write_text(table)
    found, data = masks_of(tmp_path)
    assert ([each.name for each in data.classes], data.failures, data.notes) == (list(themes.THEMES), [], [])
    assert all(np.array_equal(found[str(path)], mask) for path, mask in expected.items())


def test_strange_colours_are_reported_and_each_bad_file_is_named(tmp_path):
    first, second, third, turned = themes.write_scenes(tmp_path, range(4))
    with Image.open(tmp_path / "masks/0.png") as mask:
        mask.paste((1, 2, 3), (0, 0, 96, 32))
        mask.save(tmp_path / "masks/0.png")
        mask.resize((48, 32)).save(tmp_path / "masks/1.png")
        mask.save(tmp_path / "masks/stray.png")
        (tmp_path / "masks/2.png").write_bytes(encoded(mask, "JPEG"))
        turned.write_bytes(encoded(mask.transpose(Image.Transpose.ROTATE_90), "PNG", exif=exif(6)))
    found, data = masks_of(tmp_path)
    assert (sorted(found), (found[str(first)] == 255).mean()) == ([str(first), str(turned)], 0.5)
    assert "#010203 25.00%" in data.notes[-1]
    reasons = {each.path.rpartition("/")[2]: each.reason for each in data.failures}
    assert reasons.keys() == {second.name, third.name, "stray.png"}
    assert ("48×32" in reasons["1.png"], "JPEG" in reasons["2.png"], "no image" in reasons["stray.png"]) == (True,) * 3
    assert (masks_of(tmp_path, background="rest")[0][str(first)][:32] == 3).all()


@pytest.mark.parametrize("table", ["name,red,green,blue\na,1,2,300", "name,red,green,blue\nb,1,2,3\na,1,2,3"])
def test_a_bad_class_table_names_its_row(tmp_path, table):
    themes.write_scenes(tmp_path, [0])
    (tmp_path / "classes.csv").write_text(table)
    with pytest.raises(Invalid, match=f"Row {len(table.split())} of classes.csv"):
        masks_of(tmp_path)


def decoded(runs):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return their.decode(runs).astype(bool)


@given(st.integers(0, 9999), st.integers(1, 90), st.integers(1, 9))
def test_run_lengths_are_those_of_pycocotools_both_ways(seed, height, width):
    mask = np.random.default_rng(seed).choice(np.uint8([0, 1, 2]), (height, width), p=[0.9, 0.08, 0.02])
    for annotation in coco.annotations(mask):
        inside = mask == annotation["category_id"] - 1
        runs = their.encode(np.asfortranarray(inside))
        assert annotation["segmentation"]["counts"] == runs["counts"].decode()
        assert (annotation["area"], annotation["bbox"]) == (their.area(runs), their.toBbox(runs).tolist())
        picture = coco.Picture(id=1, file_name="a", width=width, height=height)
        drawn = coco.draw(
            picture, [coco.Annotation(image_id=1, **annotation)], dict.fromkeys("123", 0), (width, height)
        )
        assert np.array_equal(drawn == 0, inside)


def test_polygons_fill_as_in_pycocotools_with_the_smaller_on_top(tmp_path):
    themes.write_scenes(tmp_path / "set", range(2))
    small, large = [[30.2, 20.5, 50.7, 22, 44, 40.1]], [[5, 5, 90, 9.5, 70, 60, 40, 45, 9, 55]]
    document = {
        "images": [{"id": n, "file_name": f"{n}.png", "width": 96 + n, "height": 64} for n in (0, 1)],
        "categories": [{"id": 9, "name": "small"}, {"id": 4, "name": "large"}],
        "annotations": [
            {"image_id": n, "category_id": id, "segmentation": shape}
            for n in (0, 1)
            for id, shape in ((9, small), (4, large))
        ],
    }
    (tmp_path / "all.json").write_text(json.dumps(document))
    found, data = masks_of(tmp_path)
    expected = np.full((64, 96), 255)
    for number, shape in ((1, large), (0, small)):
        expected[decoded(their.frPyObjects(shape, 64, 96)[0])] = number
    assert (found[str(tmp_path / "set/images/0.png")] == expected).mean() > 0.99
    assert [(each.path[-5:], "97×64" in each.reason) for each in data.failures] == [("1.png", True)]
