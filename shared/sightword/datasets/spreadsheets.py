"""The `csv` export: a row for each image, as Excel opens it. `tag --from` reads its people's tags back."""

import csv
import io
from collections.abc import Iterable, Iterator

from sightword.datasets.tables import as_text
from sightword.schemas import Image, Tag
from sightword.words import PEOPLE

HEADER = ("path", "tags", "predicted", "classes", "taken", "camera", "width", "height", "refs", "other_paths", "id")


def render(pages: Iterable[list[Image]]) -> Iterator[bytes]:
    yield b"\xef\xbb\xbf" + _lines([HEADER])  # without the mark, Excel takes UTF-8 for a code page
    for page in pages:
        yield _lines(map(_row, page))


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([as_text(str(cell or "")) for cell in row] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _row(image: Image) -> list[object]:
    def names(tags: Iterable[Tag]) -> str:
        return _listed(dict.fromkeys(tag.name for tag in tags))

    return [
        image.paths[0],
        names(tag for tag in image.tags if tag.source in PEOPLE),
        names(tag for tag in image.tags if tag.source not in PEOPLE),
        names(image.classes),
        image.taken and image.taken.replace("T", " "),
        *(image.camera, image.width, image.height, _listed(image.refs), _listed(image.paths[1:]), image.id),
    ]


def _listed(entries: Iterable[str]) -> str:
    quoted = ('"{}"'.format(each.replace('"', '""')) if set(each) & set(';,"[') else each for each in entries)
    return "; ".join(quoted)
