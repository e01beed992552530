"""Bringing every kind of pixel to 8-bit sRGB, so that it looks as it does in a viewer."""

import functools
import io
from typing import Any

import numpy as np
from PIL import Image, ImageStat


def eight_bits(image: Image.Image) -> Image.Image:
    """The image in a mode that can be averaged: L, RGB or CMYK, or RGBA if any of it may be transparent."""
    if image.mode.startswith(("I", "F")):
        return _stretch(np.asarray(image))
    mode = "RGBA" if image.has_transparency_data else {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    return image if image.mode == mode else image.convert(mode)


def _stretch(deep: Any) -> Image.Image:
    """Pillow would clip deep grey to white. White is the top of the fewest bits that hold the data."""
    levels = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0, neginf=0)
    levels -= min(levels.min(), 0)
    peak = float(levels.max())
    whites = (1, 255, 1023, 4095, 16383, 65535) if deep.dtype.kind == "f" else (255, 1023, 4095, 16383, 65535)
    if deep.dtype.kind == "f" and 1 < peak < 64:  # highlights past 1, not a dim picture on a scale to 255
        whites = (peak,)  # type: ignore[assignment]
    levels *= 255 / next((white for white in whites if peak <= white), peak)
    return Image.fromarray(np.rint(levels, out=levels).astype(np.uint8))


def to_srgb(picture: Image.Image, profile: object) -> Image.Image:
    """Takes a result of `eight_bits`. A profile that cannot be used is ignored."""
    if picture.mode == "RGBA":
        picture = _flatten(picture)
    if isinstance(profile, bytes) and (transform := _transform(profile, picture.mode)):
        picture = transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _flatten(picture: Image.Image) -> Image.Image:
    """On white, unless what is drawn is itself nearly white."""
    alpha = picture.getchannel("A")
    is_light = alpha.getbbox() is not None and ImageStat.Stat(picture.convert("L"), alpha).mean[0] > 224
    flat = Image.new("RGB", picture.size, "black" if is_light else "white")
    flat.paste(picture, mask=alpha)
    return flat


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" in (source.profile.profile_description or ""):
            return None
        shareable = ImageCms.Flags.NOCACHE  # threads may then use one transform at once
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=shareable)
    except (OSError, ImageCms.PyCMSError):
        return None
