"""`train`, `evaluate` and `suggest`."""

import enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sightword.errors import SightwordError
from sightword.storage.files import replacing
from sightword_services.cli import progress, search
from sightword_services.cli.connection import (
    CollectionOption,
    EncodingOption,
    ForceOption,
    JsonOption,
    ModelArgument,
    SeparatorOption,
    connect,
)
from sightword_services.cli.exporting import check_output
from sightword_services.cli.output import complain, counted, emit, plain, report_failures

if TYPE_CHECKING:
    from sightword.schemas import Evaluation, Job

DataArgument = Annotated[
    str | None,
    typer.Argument(metavar="[DATA]", help="A table, a folder of class folders, masks, or a vocabulary's images."),
]
BackgroundOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A class for the pixels that masks leave unlabelled.")
]


class Kind(enum.StrEnum):
    tagger = "tagger"
    classifier = "classifier"
    segmenter = "segmenter"
    vocabulary = "vocabulary"


def _finished(job: "Job") -> "Job":
    if job.state != "done":
        raise SightwordError(job.error)
    return job


def _report_failures(job: "Job") -> None:
    more = [f"and {job.failed - len(job.failures):,} more"] * (job.failed > len(job.failures))
    report_failures([*(f"{each.path}: {each.reason}" for each in job.failures), *more])


def _table(rows: list[list[str]]) -> str:
    rows = [list(map(plain, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _heading(report: "Evaluation") -> str:
    return f"{report.model} on {counted(report.images, 'held-out image' if report.held_out else 'image')}"


def train(
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help=", ".join(Kind))],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="A name in use gets its next version.")],
    data: DataArgument = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method",
            metavar="METHOD",
            help="kernel, wdvrm or plsa-gmm; linear or bow; dense or textonboost; binary or kmeans.",
        ),
    ] = None,
    val: Annotated[str | None, typer.Option(metavar="DATA", help="Tune on this, and not on a seeded share.")] = None,
    words: Annotated[str | None, typer.Option(metavar="FILE", help="A house list, plain or Lightroom's.")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Repeatable.")] = None,
    background: BackgroundOption = None,
    separator: SeparatorOption = None,
    encoding: EncodingOption = None,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Train a model on DATA, or on people's tags in the collection. It is not activated."""
    if any("=" not in each for each in settings or ()):
        raise typer.BadParameter("give KEY=VALUE", param_hint="--set")
    chosen = {
        key.strip().replace("-", "_"): value for key, _, value in (each.partition("=") for each in settings or ())
    }
    with connect(collection, starts_job=True) as client:
        run = partial(client.train, kind.value, data, name=name, method=method, val=val, words=words, seed=seed)
        job = _finished(
            progress.follow(
                client, partial(run, settings=chosen, encoding=encoding, separator=separator, background=background)
            )
        )
        model, report = client.model(job.model or name), client.report(job)
    is_vocabulary = kind is Kind.vocabulary
    learnt = counted(model.labels, "word" if is_vocabulary else "label")
    lines = [f"Trained {job.model}: {learnt} from {counted(model.examples, 'image')}."]
    lines += ["", _heading(report), _table(report.tables()[0]), ""] if report.images else []
    details = "" if is_vocabulary else f"`sightword evaluate {name}` has the details, and "
    lines.append(f"{details}`sightword models activate {name}` applies it.")
    emit([model], as_json, lambda _: "\n".join(lines))
    if report.outside:
        commonest = ", ".join(f"{word} ({count:,})" for word, count in list(report.outside.items())[:20])
        complain(f"Left out, as they are not on the list: {commonest}{', …' * (len(report.outside) > 20)}")
    for note in report.notes:
        complain(note)
    _report_failures(job)


def evaluate(
    name: ModelArgument,
    data: DataArgument = None,
    html: Annotated[
        Path | None, typer.Option("--html", "--out", metavar="FILE", help="Write a report with plots and pictures.")
    ] = None,
    force: ForceOption = False,
    background: BackgroundOption = None,
    separator: SeparatorOption = None,
    encoding: EncodingOption = None,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Judge a model on DATA. Without it, print the held-out report from training."""
    if html:
        check_output(html, force, inputs=[data])
    with connect(collection, starts_job=data is not None) as client:
        run = partial(client.evaluate, name, data, encoding=encoding, separator=separator, background=background)
        job = None if data is None else _finished(progress.follow(client, run))
        report = client.report(job or name)
        if html:
            with replacing(html.resolve()) as scratch:
                scratch.write_bytes(client.report_page(job or name))
    tables = list(map(_table, report.tables()))  # the summary comes last, where a terminal shows it
    emit([report], as_json, lambda _: "\n\n".join([*tables[1:], _heading(report), *tables[:1], *report.notes]))
    for note in report.notes if as_json else ():
        complain(note)
    if job:
        _report_failures(job)


def suggest(
    word: Annotated[str, typer.Argument(metavar="WORD")],
    limit: Annotated[int, typer.Option(min=1, max=200, metavar="N")] = 20,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """List the images most worth a yes or a no for a word. Answer with `tag --add` and `--remove`."""
    with connect(collection) as client:
        emit(client.suggest(word, limit=limit).candidates, as_json, search.describe)
