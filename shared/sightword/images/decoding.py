"""From a file to a small, upright sRGB picture."""

import functools
import io
import math
import threading
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from sightword.errors import Invalid
from sightword.images import colour
from sightword.images.formats import BadImage, identify
from sightword.schemas import Box
from sightword.settings import Settings

LEAST_SIDE = 256  # a picture is reduced no further than this, which is above the encoder's input
THUMBNAIL_SIDE = 320

Image.MAX_IMAGE_PIXELS = None  # `decode` applies our own limit, from the header
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # broken metadata in sound pictures

_GIANT = 40_000_000
_giants_turn = threading.Lock()  # so that several cannot be in memory at full size at once

_T = Image.Transpose
_TO_UPRIGHT = {2: _T.FLIP_LEFT_RIGHT, 3: _T.ROTATE_180, 4: _T.FLIP_TOP_BOTTOM}
_TO_UPRIGHT |= {5: _T.TRANSPOSE, 6: _T.ROTATE_270, 7: _T.TRANSVERSE, 8: _T.ROTATE_90}


@dataclass(frozen=True)
class Decoded:
    picture: Image.Image
    width: int  # of the whole image, upright and at full size
    height: int


def admit(file: BinaryIO, name: str, limits: Settings) -> str:
    """The file's format, if it is an image and not too large to read."""
    format = identify(file, name)
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if size > limits.max_file_bytes:
        raise BadImage(f"too large: {size:,} bytes, and SIGHTWORD_MAX_FILE_BYTES is {limits.max_file_bytes:,}")
    return format


def decode(file: BinaryIO, name: str, limits: Settings, box: Box | None = None) -> Decoded:
    """The file's first frame, or the part of it in `box`. Raises `BadImage` with the reason."""
    format = admit(file, name, limits)
    if format == "HEIF":
        _register_heif()
    try:
        image = Image.open(file, formats=[format])
        if (pixels := image.width * image.height) > limits.max_pixels:
            raise BadImage(f"too large: {pixels:,} pixels, and SIGHTWORD_MAX_PIXELS is {limits.max_pixels:,}")
        return _reduced(image, box)
    except (BadImage, Invalid):
        raise
    except UnidentifiedImageError:
        raise BadImage(f"the {format} header is damaged or truncated") from None
    except MemoryError:
        raise BadImage("too large for this machine's memory") from None
    except Exception as error:  # decoders raise nearly anything on damaged data
        raise BadImage(f"damaged or truncated {format}: {error}") from None


def _reduced(image: Image.Image, box: Box | None) -> Decoded:
    stored = image.size
    wanted_side = min(*stored, *(box[2:] if box else ()))
    shrink = max(1, wanted_side // LEAST_SIDE)
    drafted = image.draft(None, (max(1, stored[0] // shrink), max(1, stored[1] // shrink)))  # JPEG alone can
    scale = drafted[1][2] / stored[0] if drafted else 1.0

    with _giants_turn if image.width * image.height > _GIANT else nullcontext():
        image.load()
        width, height = stored if drafted else image.size
        orientation = _orientation(image)  # after load(), which turns a TIFF itself
        profile = image.info.get("icc_profile")
        picture = colour.eight_bits(image)
        # Averaging blocks is quick; stopping at three times the size leaves the encoder's own filter the say.
        if (factor := int(wanted_side * scale) // (3 * LEAST_SIDE)) > 1:
            picture, scale = picture.reduce(factor), scale / factor

    picture = colour.to_srgb(picture, profile)
    if orientation in _TO_UPRIGHT:
        picture = picture.transpose(_TO_UPRIGHT[orientation])
        if orientation >= 5:
            width, height = height, width
    if box:
        x, y, right, bottom = box[0], box[1], min(box[0] + box[2], width), min(box[1] + box[3], height)
        if x >= width or y >= height:
            raise Invalid(f"The box lies outside the image, which is {width}×{height} when upright.")
        picture = picture.crop((int(x * scale), int(y * scale), math.ceil(right * scale), math.ceil(bottom * scale)))
    return Decoded(picture, width, height)


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # broken EXIF does not spoil the picture
        return int(image.getexif().get(0x0112, 1))
    return 1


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
