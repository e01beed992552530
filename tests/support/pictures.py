"""Drawn pictures and their files."""

import hashlib
import io
import tarfile
import warnings
import zipfile

import numpy as np
from PIL import Image


def draw(seed, size=(96, 64)):
    """Smooth patches of colour, unlike those of any other seed."""
    patches = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), dtype=np.uint8)
    return Image.fromarray(patches).resize(size, Image.Resampling.BICUBIC)


def encoded(picture, format="JPEG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def save(path, seed, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(draw(seed), **options))
    return path


def album(folder, count, first=0):
    return [save(folder / f"{seed:04}.jpg", seed) for seed in range(first, first + count)]


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def rewrite_metadata(path, note=b"keywords"):
    """As a photo tool does: new bytes in a JPEG's header, and the same compressed picture."""
    data = path.read_bytes()
    path.write_bytes(data[:2] + b"\xff\xfe" + (len(note) + 2).to_bytes(2, "big") + note + data[2:])


def id_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def difference(first, second):
    """The mean absolute difference of two pictures' levels."""
    assert first.size == second.size
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive, warnings.catch_warnings(action="ignore"):
        for name, data in entries:
            archive.writestr(name, data)
    return file.getvalue()


def tarred(entries, mode="w:gz"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, data in entries:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


PHOTOS = [encoded(draw(seed)) for seed in range(12)]
IDS = [hashlib.sha256(photo).hexdigest() for photo in PHOTOS]
