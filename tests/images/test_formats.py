"""Each awkward kind of file gives the picture of its clean twin."""

import io
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor, wait

import imagecodecs
import numpy as np
import pytest
from filelock import FileLock
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from sightword.images import colour, decoding
from sightword.images.formats import BadImage
from sightword.settings import Settings
from tests.support import files
from tests.support.pictures import difference, draw, encoded, exif

TWIN = ImageOps.autocontrast(draw(1))


def read(data, name="file", **settings):
    return decoding.decode(io.BytesIO(data), name, Settings(**settings))


def upright(picture, orientation):
    (stored := picture.copy()).getexif()[0x0112] = orientation
    return ImageOps.exif_transpose(stored)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["heic", "raw", "deep"])
def test_each_orientation_is_applied_once(kind, orientation):
    if kind == "deep":
        data = files.tiff(np.asarray(TWIN).astype("u2") * 257, extratags=[(274, "H", 1, orientation)])
    else:
        data = getattr(files, kind)(TWIN, orientation)
    decoded, expected = read(data), upright(TWIN, orientation)
    assert (decoded.width, decoded.height) == expected.size
    assert difference(decoded.picture, expected) < 6


@pytest.mark.parametrize("magic", [None, b"IIRO", b"IIU\0"])
def test_a_raw_file_gives_its_largest_preview_and_its_camera_whatever_its_name(magic):
    decoded = read(files.raw(TWIN, 6, magic), "renamed.jpg")
    assert difference(decoded.picture, upright(TWIN, 6)) < 4
    assert decoded.metadata.camera == "Model R"


def test_raw_files_that_are_not_tiff():
    fuji = b"FUJIFILMCCD-RAW 0201" + bytes(140) + encoded(TWIN, exif=exif(8)) + bytes(5000)
    canon = b"\0\0\0\x18ftypcrx " + bytes(40) + b"CMT1" + exif(8).tobytes()[6:] + b"CMT2" + exif(1).tobytes()[6:]
    for data in (fuji, canon + encoded(TWIN)):
        assert difference(read(data).picture, upright(TWIN, 8)) < 4


def test_a_raw_file_that_is_cut_or_has_no_preview_says_so():
    with pytest.raises(BadImage, match="truncated"):
        read(files.raw(TWIN)[:-300])
    with pytest.raises(BadImage, match="no preview"):
        read(files.tiff(np.zeros((20, 30), "u2"), photometric="cfa"), "a.dng")


@pytest.mark.parametrize("options", [{}, {"compression": "lzw", "predictor": True}, {"planarconfig": "separate"}])
@pytest.mark.parametrize(
    ("white", "kind"), [(65535, "u2"), (4095, ">u2"), (1023, "u2"), (1, "f2"), (1, "f4"), (9, "f8")]
)
def test_deep_colour_in_a_tiff_is_neither_white_nor_black(white, kind, options):
    deep = (np.asarray(TWIN) / 255 * white).astype(kind)
    data = files.tiff(deep.transpose(2, 0, 1) if "planarconfig" in options else deep, photometric="rgb", **options)
    assert difference(read(data).picture, TWIN) < 1
    with pytest.raises(BadImage, match="truncated"):
        read(data[: len(data) // 2])


@pytest.mark.parametrize("white", [65535, 4095, 1023])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_deep_colour_in_a_png_is_neither_white_nor_black(white, mode):
    twin = ImageOps.autocontrast(TWIN.convert(mode.rstrip("A")))
    deep = (np.asarray(twin.convert(mode)) / 255 * white).astype("u2")
    deep[..., -1:][..., : "A" in mode] = 65535
    assert difference(read(imagecodecs.png_encode(deep)).picture, twin.convert("RGB")) < 1


@pytest.mark.parametrize("format", ["MPO", "GIF", "TIFF", "WEBP", "PNG", "AVIF"])
def test_of_several_frames_the_first_is_taken(format):
    assert difference(read(encoded(TWIN, format, save_all=True, append_images=[draw(2)])).picture, TWIN) < 6


def test_a_png_with_megabytes_of_metadata_is_read():
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", files.packet(" " * 3_000_000, dc_subject=["kept"]).decode(), zip=True)
    assert read(encoded(TWIN, "PNG", pnginfo=notes)).metadata.keywords == ["kept"]


def test_bytes_after_the_end_are_ignored():
    assert read(encoded(TWIN) + b"\0\0\0\x18ftypmp42" + encoded(draw(2))).picture == read(encoded(TWIN)).picture


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_a_cut_jpeg_with_an_end_marker_fails_and_a_grey_picture_does_not(mode, options):
    data = encoded(draw(1, (900, 600)).convert(mode), **options)
    with pytest.raises(BadImage, match="truncated"):
        read(data[: len(data) // 2] + b"\xff\xd9")
    assert read(encoded(Image.new("RGB", (99, 66), "grey").convert(mode), **options)).picture.getpixel((9, 9))[0] == 128


def test_a_profile_is_judged_by_its_contents_and_not_by_its_name():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = Image.merge("RGB", TWIN.split()[::-1])
    assert difference(read(encoded(swapped, "PNG", icc_profile=red_for_blue)).picture, TWIN) < 2


@pytest.mark.parametrize("mode", ["P", "RGBA", "1", "I;16"])
def test_converting_in_bands_changes_nothing(mode, monkeypatch):
    picture = draw(1, (1700, 1601)).convert("L" if mode == "I;16" else mode)
    data = encoded(Image.fromarray(np.asarray(picture).astype("u2") * 16) if mode == "I;16" else picture, "TIFF")
    whole = read(data).picture
    monkeypatch.setattr(colour, "BAND_PIXELS", 100_000)
    assert (whole.size, read(data).picture) == ((850, 801), whole)


def giant_png(side):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    row = b"\0" + b"\0" * (side // 16) + b"\xff" * (side // 8 - side // 16)
    header = chunk(b"IHDR", side.to_bytes(4) * 2 + b"\1\0\0\0\0")
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(row * side, 1)) + chunk(b"IEND", b"")


def test_a_batch_of_366_megapixel_scans_needs_the_memory_of_one(tmp_path):
    (tmp_path / "scan.png").write_bytes(giant_png(19_136))
    script = """
import re, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from sightword.images.decoding import decode
from sightword.settings import Settings
def corners(_):
    with open("scan.png", "rb") as file:
        picture = decode(file, "", Settings(cache=".")).picture
    return picture.getpixel((0, 0))[0], picture.getpixel((picture.width - 1, 0))[0]
assert set(ThreadPoolExecutor(3).map(corners, range(3))) == {(0, 255)}
print(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
"""
    peak = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert int(peak.stdout) * 1024 < 1.9 * 366e6


def test_only_what_must_be_decoded_whole_waits_for_another_process_s_giant(tmp_path):
    large = Image.new("L", (7000, 6000))
    with ThreadPoolExecutor() as pool, FileLock(tmp_path / "giants.lock"):
        waiting = pool.submit(read, encoded(large, progressive=True), cache=tmp_path)
        assert read(encoded(large), cache=tmp_path).width == 7000
        assert not wait([waiting], 1).done
    assert waiting.result().width == 7000


def test_a_thumbnail_has_no_location(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(encoded(draw(1, (900, 600)), comment="at 50N"))
    files.exiftool("-GPSLatitude=50.1", "-XMP:GPSLatitude=50.1", path)
    (tmp_path / "small.jpg").write_bytes(decoding.thumbnail(read(path.read_bytes()).picture))
    assert files.read_back(path, "GPSLatitude") != [[]]
    assert files.read_back(tmp_path / "small.jpg", "GPSLatitude", "Comment") == [[], []]
