"""`python -m tests.support.fuzzing READER SECONDS [SEED]`: mutate sound files, under a cap on memory and time.

Each input must give a result or the reader's own error. The first that does not is printed, and ends the run.
"""

import faulthandler
import io
import itertools
import json
import random
import resource
import sys
import tempfile
import time
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

from PIL import Image

from sightword.datasets import coco, labelled, labels
from sightword.errors import SightwordError
from sightword.images import archives, metadata, xmp
from sightword.images.formats import BadImage
from sightword.settings import Settings
from tests.support import themes
from tests.support.files import packet
from tests.support.pictures import encoded, tarred, zipped

SPLINTERS = [b"\0", b'"', b";", b",", b"\n", b"\r", b"|", b"[", b"{", b"<", b"&#0;", b"\xff\xfe", b"\\ud800", b"9" * 9]
SPLINTERS += [b"null", b"{}", b"[[]]", b"<!--x-->", b"<?x?>", b"\xff" * 4, b"1e999", b"%ff", b"-1"]


def mutated(data, chance):
    if data.startswith(b"PK") and chance.random() < 0.8:  # else the checksum would stop nearly all
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = {name: archive.read(name) for name in archive.namelist()}
        name = chance.choice([name for name in entries if "theme" not in name])
        return zipped((entries | {name: mutated(entries[name], chance)}).items())
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 6])):
        start = chance.randrange(len(data) + 1)
        piece = data[(source := chance.randrange(len(data) + 1)) : source + chance.choice([4, 40])]
        new = chance.choice(
            [b"", chance.randbytes(1), chance.choice(SPLINTERS), piece, piece * chance.choice([2, 9999])]
        )
        data[start : start + chance.choice([0, 1, len(new) % 50, 30])] = new
    return bytes(data)


def tables(path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["path", "tags"], ["a.jpg", "x;y"], ["b.jpg", 3]):
        book.active.append(row)
    book.save(path)
    text = 'Title\nfile;tag 1;tag 2\na.jpg;"x, y";é\nb.jpg;"[\'z\']"\n'
    lines = b'{"path": "a.jpg", "tags": ["x", {"name": "y", "source": "person"}]}\n{"paths": ["b.jpg"], "tags": "z"}'
    samples = [path.read_bytes(), text.encode(), text.encode("utf-16"), b'a.jpg,"x,y"\nb.jpg,y\n', lines]
    return samples, lambda: labels.read_tags(path), SightwordError


def sidecars(path):
    def read():
        found = xmp.Packet(path.read_bytes())
        metadata.of_packet(found)
        found.update({"x|y": "copied", "z": "predicted"}, ())
        xmp.Packet(found.to_bytes())

    def both():
        with suppress(xmp.BadXmp):
            metadata.of_packet(xmp.Packet(path.read_bytes(), lenient=True))
        read()

    extra = "<exif:DateTimeOriginal>2020-01-02T03:04</exif:DateTimeOriginal><tiff:Model>M</tiff:Model>"
    marks = ["urn:sightword:predicted:b"]
    return [packet(extra, dc_subject=["a", "b"], digiKam_TagsList=["c/a"], dc_relation=marks)], both, xmp.BadXmp


def packed(path):
    limits = Settings()

    def read():
        with path.open("rb") as file:
            for entry in archives.entries(file, limits):
                with suppress(*archives.DAMAGE):
                    entry.open and entry.open().read(2**20)

    entries = [("a.jpg", b"one" * 99), ("é/" * 60 + "c.jpg", b"two")]
    return [zipped(entries), *(tarred(entries, f"w:{each}") for each in ("", "gz", "xz"))], read, BadImage


def masked(path, as_coco=False):
    """One file of a sound folder is replaced."""
    folder = path.parent
    themes.write_scenes(folder, [0])
    mask = Image.open(folder / "masks/0.png")
    if as_coco:
        runs = next(coco.annotations(themes.scene(0)[1]))["segmentation"]
        shapes = [runs, {"size": [64, 96], "counts": [5, 64 * 96 - 5]}, [[1, 1, 50.5, 3, 20, 40]]]
        document = {
            "images": [{"id": 1, "file_name": "0.png", "width": 96, "height": 64}],
            "categories": [{"id": 7, "name": "a"}],
        }
        document["annotations"] = [{"image_id": 1, "category_id": 7, "segmentation": shape} for shape in shapes]
        return [json.dumps(document).encode()], lambda: labelled.read("segmenter", path, background="b"), SightwordError
    samples = [encoded(mask.convert(mode), format) for mode in ("RGB", "P", "L") for format in ("PNG", "BMP", "TIFF")]
    table, png = (folder / "classes.csv").read_bytes(), samples[0]

    def read():
        is_table = b"," in (data := path.read_bytes())[:20]
        (folder / "classes.csv").write_bytes(data if is_table else table)
        (folder / "masks/0.png").write_bytes(png if is_table else data)
        labelled.read("segmenter", folder)

    return [*samples, *[table, b"id,name,color\n0,a,#c82828\n1,b,#28aa3c"] * 3], read, SightwordError


READERS = {"masks": masked, "coco": lambda path: masked(path, True)}
READERS |= {"tables": tables, "xmp": sidecars, "archives": packed}


def main(reader, seconds, seed=0):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        samples, read, refusal = READERS[reader](path := Path(folder, "input"))
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        chance, deadline, accepted = random.Random(int(seed)), time.monotonic() + float(seconds), 0
        for count in itertools.count(1):
            path.write_bytes(data := mutated(chance.choice(samples), chance))
            faulthandler.dump_traceback_later(30, exit=True)
            try:
                read()
                accepted += 1
            except refusal:
                pass
            except BaseException:
                print(data[:3000], file=sys.stderr)
                raise
            if time.monotonic() > deadline and count > 50:
                print(count, accepted)
                return


if __name__ == "__main__":
    main(*sys.argv[1:])
