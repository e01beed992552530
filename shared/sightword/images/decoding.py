"""From a file to a small, upright sRGB picture."""

import functools
import io
import math
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import BinaryIO

from filelock import FileLock
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from sightword.errors import Invalid, Unavailable, describe
from sightword.images import colour, raw
from sightword.images.formats import BadImage, identify
from sightword.images.sources import DeepTiff, Source
from sightword.schemas import Box, Metadata
from sightword.settings import Settings

LEAST_SIDE = 256  # a picture is reduced no further than this, which is above the encoder's input
THUMBNAIL_SIDE = 320

Image.MAX_IMAGE_PIXELS = None  # `decode` applies our own limit, from the header
PngImagePlugin.MAX_TEXT_CHUNK = 2**25  # Photoshop's XMP can pass Pillow's 1 MiB, which would fail the picture
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # broken metadata in sound pictures

_GIANT = 40_000_000

_T = Image.Transpose
_TO_UPRIGHT = {2: _T.FLIP_LEFT_RIGHT, 3: _T.ROTATE_180, 4: _T.FLIP_TOP_BOTTOM}
_TO_UPRIGHT |= {5: _T.TRANSPOSE, 6: _T.ROTATE_270, 7: _T.TRANSVERSE, 8: _T.ROTATE_90}


@dataclass(frozen=True)
class Decoded:
    picture: Image.Image
    width: int  # of the whole image, upright and at full size
    height: int
    metadata: Metadata


def admit(file: BinaryIO, name: str, limits: Settings) -> str:
    """The file's format, if it is an image and not too large to read."""
    format = identify(file, name)
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if reason := too_large(size, limits):
        raise BadImage(reason)
    return format


def too_large(size: int, limits: Settings) -> str | None:
    most = limits.max_file_bytes
    return f"too large: {size:,} bytes, and SIGHTWORD_MAX_FILE_BYTES is {most:,}" if size > most else None


def decode(file: BinaryIO, name: str, limits: Settings, box: Box | None = None, side: int = LEAST_SIDE) -> Decoded:
    """The file's first frame, or the part of it in `box`, reduced to no less than `side`. Raises `BadImage`."""
    format = admit(file, name, limits)
    try:
        source = _open(file, format)
        if (pixels := source.size[0] * source.size[1]) > limits.max_pixels:
            raise BadImage(f"too large: {pixels:,} pixels, and SIGHTWORD_MAX_PIXELS is {limits.max_pixels:,}")
        wanted_side = min(*source.size, *(box[2:] if box else ()))
        source.draft(max(1, wanted_side // side))
        # So that giants are never in memory side by side, in this process or in the machine's others.
        with FileLock(limits.cache / "giants.lock") if source.pixels_in_memory > _GIANT else nullcontext():
            try:
                return _finish(source, wanted_side, side, box)
            finally:
                source.release()
    except (BadImage, Invalid):
        raise
    except UnidentifiedImageError:
        raise BadImage(f"the {format} header is damaged or truncated") from None
    except MemoryError:
        raise BadImage("too large for this machine's memory") from None
    except Exception as error:  # decoders raise nearly anything on damaged data
        if isinstance(error, OSError) and error.filename:  # our own lock, not the image
            raise Unavailable(describe(error)) from error
        raise BadImage(f"damaged or truncated {format}: {error}") from None


def _open(file: BinaryIO, format: str) -> Source:
    tiff = None
    if format == "TIFF":
        with suppress(Exception):  # Pillow then says what is wrong
            tiff = raw.first_directory(file)
    if format == "RAW" or (tiff and raw.is_raw(tiff)):
        image, exif = raw.preview(file)
        if image is None:
            raise BadImage("the RAW file has no preview, or is truncated")
        return Source(image, tiff, exif)
    if tiff and DeepTiff.is_needed(tiff):
        return DeepTiff(file, tiff)
    if format == "HEIF":
        _register_heif()
    file.seek(0)
    return Source(Image.open(file, formats=[format]), tiff)


def _finish(source: Source, wanted_side: int, side: int, box: Box | None) -> Decoded:
    # Averaging blocks is quick; stopping at three times the size leaves the encoder's own filter the say.
    factor = max(1, int(wanted_side * source.scale) // (3 * side))
    if not box:  # a long strip is large even at that width
        factor = max(factor, math.ceil(math.sqrt(source.size[0] * source.size[1] / _GIANT) * source.scale))
    picture = colour.to_srgb(source.load(factor), source.profile)
    (width, height), scale = source.size, source.scale / factor
    if source.orientation in _TO_UPRIGHT:
        picture = picture.transpose(_TO_UPRIGHT[source.orientation])
        if source.orientation >= 5:
            width, height = height, width
    if box:
        x, y, right, bottom = box[0], box[1], min(box[0] + box[2], width), min(box[1] + box[3], height)
        if x >= width or y >= height:
            raise Invalid(f"The box lies outside the image, which is {width}×{height} when upright.")
        picture = picture.crop((int(x * scale), int(y * scale), math.ceil(right * scale), math.ceil(bottom * scale)))
    return Decoded(picture, width, height, source.metadata)


@functools.cache
def _register_heif() -> None:
    import pi_heif

    pi_heif.register_heif_opener(decode_threads=1, thumbnails=False, depth_images=False, aux_images=False)


def thumbnail(picture: Image.Image) -> bytes:
    """A JPEG that carries none of the original's metadata."""
    scale = min(1, THUMBNAIL_SIDE / max(picture.size))
    small = picture.resize([max(1, round(side * scale)) for side in picture.size], Image.Resampling.HAMMING)
    small.info = {}
    encoded = io.BytesIO()
    small.save(encoded, "JPEG", quality=80)
    return encoded.getvalue()
