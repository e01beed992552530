"""Reading reports, and showing one as a page that needs nothing else."""

import base64
import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from html import escape

from PIL import Image

from sightword.catalog import collections, images, jobs, models
from sightword.catalog.database import Row
from sightword.curation import viewing
from sightword.errors import NotFound
from sightword.images import overlays
from sightword.images.formats import BadImage
from sightword.library import Library
from sightword.models.shelf import REPORT
from sightword.schemas import Evaluation, Mistake, Spellings

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
:root { color-scheme: light dark }
.table { overflow-x: auto; margin-bottom: 1.5rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; text-align: right; border-bottom: 1px solid #8884 }
th:first-child, td:first-child { text-align: left }
.note { border-left: 4px solid #d90; padding-left: .7rem }
.row { display: flex; flex-wrap: wrap; gap: 1rem }
figure { margin: 0; width: 16rem; overflow-wrap: anywhere }
figcaption { font-size: .875rem }
small { opacity: .75 }
img { width: 100%; height: 10rem; object-fit: contain; background: #8882 }
svg { width: 24rem; max-width: 100% }
svg text { font-size: 11px; fill: currentColor }
"""


def _read(library: Library, folder: str | None, model: str, absent: str) -> Evaluation:
    with suppress(FileNotFoundError):
        if folder:
            with library.objects.open(folder + REPORT) as file:
                return Evaluation(**json.load(file) | {"model": model})
    raise NotFound(absent)


def of_model(library: Library, collection_name: str, name: str) -> tuple[Evaluation, Row]:
    with library.catalog.read() as db:
        collection = collections.named(db, collection_name)
        model = models.named(db, collection.key, name)
    absent = f"{model.name} was not trained here, so it has no held-out report. Give DATA to evaluate it on."
    return _read(library, model.object, models.title(model), absent), collection


def of_job(library: Library, job_key: int) -> tuple[Evaluation, Row]:
    with library.catalog.read() as db:
        job = jobs.get(db, job_key)
        collection = collections.get(db, job.collection)
    if job.task == "train" and job.state == "done":
        return of_model(library, collection.name, job.model)
    absent = f"Job {job.id} has no report: it is not a finished evaluation, or its report has expired."
    return _read(library, job.object, job.model, absent), collection


def page(library: Library, report: Evaluation, collection: Row) -> str:
    title = f"{report.model} on {report.images:,} {'held-out ' * report.held_out}images"
    parts = [f"<h1>{escape(title)}</h1>", *(f'<p class="note">{escape(note)}</p>' for note in report.notes)]
    parts += [_table(rows) for rows in report.tables()[:1]]
    if report.images:
        parts += ['<div class="row">', _scatter(report), _curve(report), "</div>"]
    if report.mistakes:
        figures = (_figure(library, collection, mistake) for mistake in report.mistakes)
        swatch = '<span style="border-left: 1em solid rgb{}; padding: 0 .5em 0 .3em">{}</span>'
        legend = " ".join(swatch.format(colour, escape(name)) for name, colour in report.colours.items())
        parts += ["<h2>The worst mistakes</h2>", f"<p>{legend}</p>", '<div class="row">', *figures, "</div>"]
    parts += [f"<h2>{_heading(rows[0][0])}</h2>{_table(rows)}" for rows in report.tables()[1:]]
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
    head += f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title><style>{_STYLE}</style>'
    body = "\n".join(parts)
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body><main>\n{body}\n</main></body></html>\n'


def _heading(first_column: str) -> str:
    return f"Each {first_column}" if first_column in ("word", "class") else escape(first_column.capitalize())


def _table(rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Iterable[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    lines = line(rows[0], "th") + "".join(line(row, "td") for row in rows[1:])
    return f'<div class="table" tabindex="0"><table>{lines}</table></div>'


def _plot(marks: Iterable[str], across: str, up: str) -> str:
    """`marks` are in a square from 0 to 300, with y downwards."""
    grid = "".join(
        f'<path d="M0 {300 - n * 75}H300M{n * 75} 0V300" stroke="#8884"/>'
        f'<text x="-8" y="{304 - n * 75}" text-anchor="end">{n / 4:g}</text>'
        f'<text x="{n * 75}" y="317" text-anchor="middle">{n / 4:g}</text>'
        for n in range(5)
    )
    axes = f'<text x="150" y="333" text-anchor="middle">{across}</text><text x="-28" y="-16">{up}</text>'
    return f'<svg viewBox="-35 -28 350 370" role="img" aria-label="{up} by {across}">{grid}{axes}{"".join(marks)}</svg>'


def _scatter(report: Evaluation) -> str:
    most = max(row.examples for row in report.labels)
    dots = (
        f'<circle cx="{300 * row.recall:.0f}" cy="{300 - 300 * row.precision:.0f}" fill="#27d8" '
        f'r="{3 + 8 * (row.examples / most) ** 0.5:.1f}"><title>{escape(row.name)}</title></circle>'
        for row in report.labels
        if row.examples
    )
    return _plot(dots, "recall", "precision of each label")


def _curve(report: Evaluation) -> str:
    scores = sorted((row.f1 for row in report.labels if row.examples), reverse=True)
    steps = "".join(f"V{300 - 300 * score:.0f}H{300 * n / len(scores):.1f}" for n, score in enumerate(scores, 1))
    return _plot([f'<path d="M0 300{steps}V300Z" fill="#27d8"/>'], "share of the labels, best first", "F1")


def _figure(library: Library, collection: Row, mistake: Mistake) -> str:
    with library.catalog.read() as db:
        family = {each.key: each for each in collections.family(db, collection)}
        twins = images.live_by_id(db, family.values(), [mistake.id]).get(mistake.id, [])
    picture = "<p>The image has been deleted, or has expired.</p>"
    for image in twins[:1]:
        with suppress(NotFound, BadImage, FileNotFoundError):
            data = viewing.thumbnail(library, family[image.collection].name, Spellings(id=mistake.id))
            shown = [
                overlays.overlay(Image.open(io.BytesIO(data)), base64.b64decode(mask), []) for mask in mistake.masks
            ]
            sources = (f"data:image/jpeg;base64,{base64.b64encode(each).decode()}" for each in shown or [data])
            picture = "".join(f'<img alt="" src="{source}">' for source in sources)
    said = ", ".join(f"{label.name} {label.score:.2f}" for label in mistake.predicted) or "nothing"
    caption = f"<strong>Said:</strong> {escape(said)}<br><strong>True:</strong> {escape(', '.join(mistake.true))}"
    return f"<figure>{picture}<figcaption>{caption}<br><small>{escape(mistake.path)}</small></figcaption></figure>"
