"""Telling images from other files. The bytes decide; the name only says what the user would expect."""

import re
from pathlib import PurePath
from typing import BinaryIO

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF.{4}WEBP",
    "RAW": rb"II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|.{4}ftypcrx |II.{4}HEAPCCDR|FOVb",  # others are TIFF
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "AVIF": rb".{4}ftyp(avi[fs]|m(i|s)f1(.{4}){1,5}avi[fs])",
    "HEIF": rb".{4}ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
}
_SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jpe",
    ".png",
    ".webp",
    ".tif",
    ".tiff",
    ".gif",
    ".bmp",
    ".avif",
    ".heic",
    ".heif",
}
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".nef"}
    | {".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
IMAGE_SUFFIXES = RAW_SUFFIXES | _SUFFIXES


class BadImage(Exception):
    """A file that should be an image cannot be used. The message is the reason."""


class NotAnImage(BadImage):
    """A video, a document or the like."""


def identify(file: BinaryIO, name: str) -> str:
    """Pillow's name for the file's format, or RAW."""
    file.seek(0)
    head = file.read(64)
    file.seek(0)
    suffix = PurePath(name).suffix.lower()
    for format, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return "RAW" if format == "TIFF" and suffix in RAW_SUFFIXES else format
    if suffix in IMAGE_SUFFIXES:
        raise BadImage("the contents are not in a known image format" if head else "the file is empty")
    raise NotAnImage("not an image")
