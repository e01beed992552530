"""Bringing every kind of pixel to 8-bit sRGB, so that it looks as it does in a viewer."""

import functools
import io
from typing import Any

import numpy as np
from PIL import Image, ImageStat

BAND_PIXELS = 2**23  # a large picture is converted this much at a time, so that it is never in memory twice


def eight_bits(image: Image.Image, factor: int = 1) -> Image.Image:
    """The image as L, RGB or CMYK, or as RGBA if any of it may be transparent, and `factor` times smaller."""
    if image.mode.startswith(("I", "F")):
        return stretch(np.asarray(image), factor)
    mode = "RGBA" if image.has_transparency_data else {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if factor == 1:
        return image if image.mode == mode else image.convert(mode)
    if image.mode == mode != "RGBA":
        return image.reduce(factor)
    small = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    for top in range(0, image.height, rows := _band_rows(image.width, factor)):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        small.paste(band.convert(mode).reduce(factor), (0, top // factor))
    return small


def _band_rows(width: int, factor: int) -> int:
    return max(1, BAND_PIXELS // width // factor) * factor


def stretch(deep: Any, factor: int = 1) -> Image.Image:
    """From an array of more than 8 bits: grey or RGB, with any alpha last. Pillow would clip it to white.

    White is the top of the fewest bits that hold the data, so 12-bit data in a 16-bit file is not black.
    """
    deep = deep.reshape(*deep.shape[:2], -1)[..., :4]
    colours, rows = 1 if deep.shape[2] < 3 else 3, _band_rows(deep.shape[1], factor)
    bands = [deep[top : top + rows] for top in range(0, len(deep), rows)]

    def levels(band: Any) -> Any:
        return np.nan_to_num(band.astype(np.float32), copy=False, posinf=0, neginf=0)

    ranges = np.array([(part.min(), part.max()) for part in (levels(band[..., :colours]) for band in bands)], float)
    black, is_float = min(ranges.min(), 0), deep.dtype.kind == "f"
    if is_float and -black < ranges.max() / 4:  # a colour just outside the gamut, not data with a sign
        black = 0
    white = _white(ranges.max() - black, is_float)
    opaque = _white(max(levels(band[..., colours:]).max(initial=0) for band in bands), is_float)
    scales = np.array([255 / white] * colours + [255 / opaque] * (deep.shape[2] - colours), np.float32)
    offsets = np.array([black] * colours + [0] * (deep.shape[2] - colours), np.float32)

    def convert(band: Any) -> Any:
        pixels = np.rint((levels(band) - offsets) * scales).clip(0, 255).astype(np.uint8)
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        return np.asarray(eight_bits(picture, factor))

    return Image.fromarray(np.concatenate(list(map(convert, bands))))


def _white(peak: float, is_float: bool) -> float:
    if is_float and peak < 64:  # highlights past 1, not a dim picture on a scale to 255
        return max(1, peak)
    return next((white for white in (255, 1023, 4095, 16383, 65535) if peak <= white), peak)


def to_srgb(picture: Image.Image, profile: object) -> Image.Image:
    """Takes a result of `eight_bits`. A profile that cannot be used is ignored."""
    if picture.mode == "RGBA":
        picture = _flatten(picture)
    if isinstance(profile, bytes):
        picture = picture.convert("L") if profile[16:20] == b"GRAY" and _is_grey(picture) else picture
        if transform := _transform(profile, picture.mode):
            picture = transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _is_grey(picture: Image.Image) -> bool:
    return picture.mode == "RGB" and not np.ptp(np.asarray(picture), axis=2).any()


def _flatten(picture: Image.Image) -> Image.Image:
    """On white, unless what is drawn is itself nearly white."""
    alpha = picture.getchannel("A")
    is_light = alpha.getbbox() is not None and ImageStat.Stat(picture.convert("L"), alpha).mean[0] > 224
    flat = Image.new("RGB", picture.size, "black" if is_light else "white")
    flat.paste(picture, mask=alpha)
    return flat


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> Any:
    """None if it would change nothing, whatever the profile is called."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        shareable = ImageCms.Flags.NOCACHE  # threads may then use one transform at once
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=shareable)
    except (OSError, ImageCms.PyCMSError):
        return None
    probes = np.moveaxis(np.mgrid[16:256:48, 16:256:48, 16:256:48], 0, -1).reshape(1, -1, 3)
    if mode == "RGB" and abs(np.asarray(transform.apply(Image.fromarray(probes.astype(np.uint8)))) - probes).max() <= 2:
        return None
    return transform
