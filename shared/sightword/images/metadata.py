"""Keywords, the date taken and the camera, from EXIF, IPTC and XMP. Broken metadata never fails a picture."""

import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import ExifTags, Image, IptcImagePlugin

from sightword import words
from sightword.images import xmp
from sightword.schemas import MOST_KEYWORDS, Metadata

_TAG = ExifTags.Base
_IPTC_KEYWORDS, _IPTC_DATE, _IPTC_TIME = (2, 25), (2, 55), (2, 60)
_IPTC_KEYWORD_BYTES = 64
_DATE = re.compile(r"(\d{4})(?:[-:/]?(\d\d))?(?:[-:/]?(\d\d))?(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?)?", re.ASCII)


def of_image(image: Image.Image, exif: Image.Exif, iptc_block: object = None) -> Metadata:
    """Call it after `load`: a PNG may have these behind its pixels."""
    packet, iptc, tags = None, {}, {}
    with suppress(Exception):
        tags = dict(exif.items())
        tags |= exif.get_ifd(ExifTags.IFD.Exif)
    with suppress(xmp.BadXmp):
        if data := image.info.get("xmp") or tags.get(_TAG.XMLPacket):
            packet = xmp.Packet(data.encode(errors="replace") if isinstance(data, str) else bytes(data), lenient=True)
    with suppress(Exception):
        iptc = _iptc(image, iptc_block)

    listed = iptc.get(_IPTC_KEYWORDS) or []
    flat = [_text(each) for each in (listed if isinstance(listed, list) else [listed]) if each]
    if packet:
        flat = _without_echoes(flat, packet.values("dc:subject"))
    if isinstance(from_windows := tags.get(_TAG.XPKeywords), bytes):
        flat += from_windows.decode("utf-16-le", errors="ignore").strip("\0").split(";")
    dates = [tags.get(_TAG.DateTimeOriginal), f"{_text(iptc.get(_IPTC_DATE))} {_text(iptc.get(_IPTC_TIME))}"]
    own = Metadata(taken=_first_date(dates), camera=_camera(tags.get(_TAG.Make), tags.get(_TAG.Model)))
    late = Metadata(taken=_first_date([tags.get(_TAG.DateTimeDigitized)]))
    return merged([own, of_packet(packet, flat) if packet else _listing(flat), late])


def of_packet(packet: xmp.Packet, flat: Iterable[str] = ()) -> Metadata:
    dates = ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")
    return Metadata(
        keywords=packet.keywords(flat)[:MOST_KEYWORDS],
        predicted=[word for word, origin in packet.marks().items() if origin == "predicted"][:MOST_KEYWORDS],
        taken=_first_date(date for name in dates for date in packet.values(name)),
        camera=_camera(*(next(iter(packet.values(name)), None) for name in ("tiff:Make", "tiff:Model"))),
    )


def merged(sources: Sequence[Metadata]) -> Metadata:
    """All their keywords, and the first date and camera."""
    return Metadata(
        keywords=words.distinct(word for each in sources for word in each.keywords)[:MOST_KEYWORDS],
        predicted=words.distinct(word for each in sources for word in each.predicted)[:MOST_KEYWORDS],
        taken=next((each.taken for each in sources if each.taken), None),
        camera=next((each.camera for each in sources if each.camera), None),
    )


def _listing(keywords: list[str]) -> Metadata:
    return Metadata(keywords=words.distinct(keywords)[:MOST_KEYWORDS])


def _iptc(image: Any, block: object) -> dict[tuple[int, int], Any]:
    if profile := image.info.get("Raw profile type iptc"):  # a PNG's: a name, a length, and then hex digits
        block = bytes.fromhex(profile.split(maxsplit=2)[2])
    if not isinstance(block, bytes):
        return dict(IptcImagePlugin.getiptcinfo(image) or {})
    found: dict[tuple[int, int], Any] = {}
    records = io.BytesIO(block[block.index(b"\x1c", block.find(b"8BIM\4\4") + 12 if b"8BIM\4\4" in block else 0) :])
    while len(head := records.read(5)) == 5 and head[0] == 0x1C:
        found.setdefault((head[1], head[2]), []).append(records.read(int.from_bytes(head[3:])))
    return found


def _text(value: object) -> str:
    """IPTC is UTF-8, whether it says so or not, or else Windows' Latin."""
    value = value[0] if isinstance(value, list) and value else value
    if isinstance(data := value, bytes):
        try:
            value = data.decode()
        except UnicodeError:
            value = data.decode("cp1252", errors="replace")
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""


def _without_echoes(iptc: list[str], subjects: list[str]) -> list[str]:
    """A tool that writes both cuts IPTC's copy short, or mangles its letters."""

    def skeleton(word: str) -> str:
        return re.sub(r"[^ ->@-~]", "", word)

    mangled = {skeleton(word) for word in subjects if not word.isascii()}
    long = [word for word in subjects if len(word.encode()) > _IPTC_KEYWORD_BYTES]
    return [word for word in iptc if skeleton(word) not in mangled and not any(w.startswith(word[:20]) for w in long)]


def _first_date(values: Iterable[object]) -> str | None:
    for value in values:
        if found := _DATE.match(_text(value)):
            year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
            with suppress(ValueError):  # an unset clock writes zeros
                return datetime(year, month or 1, day or 1, hour, minute, second).isoformat()
    return None


def _camera(make: object, model: object) -> str | None:
    maker, name = _text(make), _text(model)
    is_named = maker and name.lower().startswith(maker.split()[0].lower())  # NIKON CORPORATION, NIKON D1X
    text = " ".join((name if is_named else f"{maker} {name}").split())[:100]
    return text if text and text.isprintable() else None
