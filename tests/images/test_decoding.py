import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from sightword.images.decoding import LEAST_SIDE, decode
from sightword.images.formats import BadImage, NotAnImage
from sightword.settings import Settings
from tests.support.pictures import difference, draw, encoded, exif

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF"]


def read(data, name="file", box=None, **limits):
    return decode(io.BytesIO(data), name, Settings(**limits), box)


@pytest.mark.parametrize("format", FORMATS)
def test_the_format_comes_from_the_bytes(format):
    assert difference(read(encoded(draw(1), format), "wrong.heic").picture, draw(1)) < 6


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_each_orientation_is_applied_once(format, orientation):
    stored = draw(1)
    stored.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(stored)
    decoded = read(encoded(draw(1), format, exif=exif(orientation)))
    assert (decoded.width, decoded.height) == upright.size
    assert difference(decoded.picture, upright) < 6


def test_broken_exif_does_not_fail_a_sound_picture():
    assert difference(read(encoded(draw(1), exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff junk")).picture, draw(1)) < 6


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_large_picture_is_decoded_small_and_reports_its_full_size(format):
    decoded = read(encoded(draw(1, (3001, 2203)), format, exif=exif(8), compress_level=1))
    assert (decoded.width, decoded.height) == (2203, 3001)
    assert LEAST_SIDE <= decoded.picture.width <= 2203 / 2 + 1


@pytest.mark.parametrize("size", [(1, 1), (30_000, 3), (2, 5000)])
def test_extreme_shapes_work(size):
    assert read(encoded(draw(1, size))).picture.size == size


@pytest.mark.parametrize(("white", "kind"), [(65535, "u2"), (4095, "u2"), (1023, "u2"), (1, "f4"), (255, "f4")])
def test_deep_grey_is_neither_white_nor_black(white, kind):
    grey = ImageOps.autocontrast(draw(1).convert("L"))
    deep = Image.fromarray((np.asarray(grey) / 255 * white).astype(kind))
    assert difference(read(encoded(deep, "TIFF")).picture, grey.convert("RGB")) < 1.5


@pytest.mark.parametrize("mode", ["CMYK", "L"])
def test_other_kinds_of_jpeg_look_the_same(mode):
    converted = draw(1).convert(mode)
    assert difference(read(encoded(converted, progressive=True)).picture, converted.convert("RGB")) < 4


@pytest.mark.parametrize("ink", ["black", "white"])
def test_lines_on_transparency_stay_visible(ink):
    drawing = Image.new("RGBA", (64, 64), ink)
    drawing.putalpha(0)
    ImageDraw.Draw(drawing).line((0, 0, 64, 64), ink, width=3)
    assert read(encoded(drawing, "PNG")).picture.convert("L").getextrema() == (0, 255)


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    from PIL import ImageCms

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed = srgb.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    red_for_blue = renamed.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = Image.merge("RGB", draw(1).split()[::-1])
    assert difference(read(encoded(swapped, "PNG", icc_profile=red_for_blue)).picture, draw(1)) < 2
    assert difference(read(encoded(draw(1), "PNG", icc_profile=b"junk")).picture, draw(1)) == 0


def test_what_is_too_large_is_refused_from_its_header_with_the_limit():
    header = encoded(draw(1, (500, 400)), "PNG")[:100]
    with pytest.raises(BadImage, match=r"too large: 200,000 pixels.*199,999"):
        read(header, max_pixels=199_999)
    with pytest.raises(BadImage, match=r"too large: 100 bytes.*99"):
        read(header, max_file_bytes=99)


def test_a_video_is_not_an_image():
    with pytest.raises(NotAnImage):
        read(b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "clip.mp4")


@given(st.sampled_from(FORMATS), st.floats(0, 0.9))
def test_a_truncated_file_never_passes_for_a_picture(format, share):
    data = encoded(draw(1), format)
    with pytest.raises(BadImage):
        read(data[: int(len(data) * share)], "cut.jpg")


@given(st.sampled_from(FORMATS), st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), max_size=6))
def test_a_damaged_file_gives_a_picture_or_a_reason(format, changes):
    data = bytearray(encoded(draw(1), format))
    for place, byte in changes:
        data[place] = byte
    try:
        outcome = read(bytes(data), max_pixels=1_000_000).picture.mode == "RGB"
    except BadImage as error:
        outcome = bool(str(error))
    assert outcome
