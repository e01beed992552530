"""Camera RAW files, through the JPEG preview that the camera puts in them.

Each maker points to it in a way of its own, and all store it as a plain JPEG, so it is found by its first bytes.
"""

import io
import re
from contextlib import suppress
from typing import BinaryIO

from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin, TiffTags

_TAG = ExifTags.Base
_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc2\xc4\xdb\xdd\xe0-\xef\xfe]")
_SENSOR = (32803, 34892)  # photometric interpretations: a colour filter array, or linear sensor data
_MOST_TRIED = 2000  # a lossy DNG has a JPEG for each tile


def first_directory(file: BinaryIO) -> TiffImagePlugin.ImageFileDirectory_v2:
    file.seek(0)
    head = file.read(16)
    directory = TiffImagePlugin.ImageFileDirectory_v2(head if b"+" in head[2:4] else head[:8])
    file.seek(directory.next)
    directory.load(file)
    if _TAG.IPTCNAA in directory:  # it is bytes, and usually claims to be integers
        directory.tagtype[_TAG.IPTCNAA] = TiffTags.UNDEFINED
    return directory


def is_raw(tiff: TiffImagePlugin.ImageFileDirectory_v2) -> bool:
    """Whether a TIFF's first picture is sensor data, or only a stand-in for it."""
    is_reduced = tiff.get(_TAG.NewSubfileType) == 1 and _TAG.SubIFDs in tiff
    return is_reduced or _TAG.DNGVersion in tiff or tiff.get(_TAG.PhotometricInterpretation) in _SENSOR


def preview(file: BinaryIO) -> tuple[Image.Image | None, Image.Exif]:
    """The largest picture in the file, not yet loaded, and the camera's EXIF."""
    file.seek(0)
    data = file.read()
    pictures: list[Image.Image] = []
    for found, _ in zip(_JPEG.finditer(data), range(_MOST_TRIED), strict=False):
        with suppress(Exception):
            source = _From(data, found.start())
            jpeg = JpegImagePlugin.JpegImageFile(source)
            # Sensor data is often a lossless JPEG, which alone has no quantisation table.
            pictures += [jpeg] if jpeg.quantization else []
    with suppress(Exception):  # older cameras and scanners store theirs as the TIFF's own first picture
        tiff = Image.open(io.BytesIO(data), formats=["TIFF"])
        pictures += [tiff] if tiff.mode == "RGB" and tiff.tag_v2[_TAG.Compression] not in (6, 7) else []  # type: ignore[attr-defined]
    best = max(pictures, key=lambda each: (each.mode == "RGB", each.width * each.height), default=None)
    if best is None or best.format == "TIFF":
        return best, Image.Exif()
    if packet := re.search(rb"<x:xmpmeta", data):
        best.info.setdefault("xmp", data[packet.start() : data.find(b"</x:xmpmeta>", packet.start()) + 12])
    return best, _exif(data)


def _exif(data: bytes) -> Image.Exif:
    """Empty if it is the preview that carries it."""
    exif = Image.Exif()
    with suppress(Exception):
        if data[4:12] == b"ftypcrx ":  # Canon keeps the two directories in boxes of their own
            details = Image.Exif()
            for target, box in ((exif, b"CMT1"), (details, b"CMT2")):
                target.load(data[(start := data.index(box) + 4) : start + 2**16])
            exif.update({tag: details[tag] for tag in [_TAG.DateTimeOriginal] if tag in details})
        elif data[:2] in (b"II", b"MM"):  # Olympus and Panasonic change TIFF's magic number, and nothing else
            exif.load((b"II*\0" if data[:2] == b"II" else b"MM\0*") + data[4:])
    return exif


class _From(io.BytesIO):
    """The bytes from `start` on, without a copy."""

    def __init__(self, data: bytes, start: int) -> None:
        super().__init__(data)
        self._start = start
        self.seek(0)

    def seek(self, offset: int, whence: int = 0) -> int:
        return super().seek(offset + self._start * (whence == 0), whence) - self._start

    def tell(self) -> int:
        return super().tell() - self._start
