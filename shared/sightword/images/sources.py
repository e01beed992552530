"""A file whose header has been read, and the loading of its pixels."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from sightword.images import colour, metadata
from sightword.images.formats import BadImage
from sightword.schemas import Metadata

_TAG = ExifTags.Base
Directory = TiffImagePlugin.ImageFileDirectory_v2


class Source:
    """`size` is the stored picture's at full scale. The other fields hold after `load`."""

    def __init__(self, image: Image.Image, tiff: Directory | None, exif: Image.Exif | None = None) -> None:
        """`tiff` and `exif` are those of the file, which may only hold the image."""
        self.size = image.size
        self.pixels_in_memory = image.width * image.height
        self.scale = 1.0
        self.orientation = 1
        self.profile: object = None
        self.metadata = Metadata()
        self._image = image
        self._exif = exif
        self._tags: Mapping[int, Any] = tiff or {}

    def draft(self, shrink: int) -> None:
        """A JPEG alone can be decoded small. A progressive one still has all its coefficients in memory."""
        if drafted := self._image.draft(None, (max(1, self.size[0] // shrink), max(1, self.size[1] // shrink))):
            self.scale = drafted[1][2] / self.size[0]
            if not self._image.info.get("progressive"):
                self.pixels_in_memory = self._image.width * self._image.height

    def load(self, factor: int) -> Image.Image:
        """In 8 bits, and `factor` times smaller than the draft."""
        image: Any = self._image
        file, is_deep_png = image.fp, image.format == "PNG" and ";16" in image.tile[0].args and image.mode[0] != "I"
        image.load()
        if self.scale == 1:
            self.size = image.size  # load() turns a TIFF itself
        self._describe(image)
        if image.format in ("JPEG", "MPO"):
            _check_whole(image, file)
        if is_deep_png and max(high for _, high in image.getextrema()[:3]) < 64:  # Pillow kept only the high bytes
            import imagecodecs

            file.seek(0)
            return colour.stretch(imagecodecs.png_decode(file.read()), factor)
        return colour.eight_bits(image, factor)

    def release(self) -> None:
        del self._image

    def _describe(self, image: Image.Image) -> None:
        exif = Image.Exif()
        with suppress(Exception):  # broken EXIF does not spoil the picture
            exif = self._exif or image.getexif()
            self.orientation = int(exif.get(_TAG.Orientation, 1))
        self.profile = image.info.get("icc_profile")
        with suppress(Exception):
            self.metadata = metadata.of_image(image, exif, self._tags.get(_TAG.IPTCNAA))


def _check_whole(image: Image.Image, file: BinaryIO) -> None:
    """If a cut JPEG has been given an end marker, libjpeg fills the rest with grey, and Pillow keeps quiet."""
    if np.abs(np.array(image.getpixel((image.width - 1, image.height - 1))) - 127.5).max() < 2:
        import simplejpeg

        file.seek(0)
        try:
            simplejpeg.decode_jpeg(file.read(), "CMYK" if image.mode == "CMYK" else "GRAY", min_width=1, min_height=1)
        except ValueError as error:
            if "premature end" in str(error).lower() or "instead of RST" in str(error):
                raise BadImage("truncated JPEG: its data ends before the picture does") from None


class DeepTiff(Source):
    """Colour of more than 8 bits, which Pillow cuts to its high bytes, and floats, most of which it refuses."""

    @staticmethod
    def is_needed(tiff: Directory) -> bool:
        with suppress(Exception):
            return bool(np.max(tiff[_TAG.BitsPerSample]) > 8) and tiff[_TAG.PhotometricInterpretation] in (0, 1, 2)
        return False

    def __init__(self, file: BinaryIO, tiff: Directory) -> None:
        super().__init__(Image.new("L", (0, 0)), tiff)
        self.size = (tiff[_TAG.ImageWidth], tiff[_TAG.ImageLength])
        self.pixels_in_memory = 2 * self.size[0] * self.size[1]
        self._file = file

    def draft(self, shrink: int) -> None:
        pass

    def load(self, factor: int) -> Image.Image:
        import tifffile

        self._exif = Image.Exif()
        with suppress(Exception):
            self._file.seek(0)
            self._exif.load_from_fp(self._file)
        self._image.info["icc_profile"] = self._tags.get(_TAG.InterColorProfile)
        self._describe(self._image)
        size = self._file.seek(0, 2)
        self._file.seek(0)
        with tifffile.TiffFile(self._file, name="", size=size) as reader:
            page = reader.pages.first
            if page.size > 8 * self.size[0] * self.size[1]:
                raise BadImage("too large: the TIFF has more than 8 samples for each pixel")
            if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > size:
                raise BadImage("truncated TIFF: its data ends before the picture does")
            planes, _, height, width, samples = page.shaped
            deep = page.asarray(squeeze=False, maxworkers=1)[:, 0].transpose(1, 2, 0, 3)
            kept = (3 if page.photometric == 2 else 1) + any(kind in (1, 2) for kind in page.extrasamples[:1])
            picture = colour.stretch(deep.reshape(height, width, planes * samples)[..., :kept], factor)
            return picture.point(lambda level: 255 - level) if (page.photometric, kept) == (0, 1) else picture
