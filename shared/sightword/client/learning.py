"""The client's calls on models."""

import base64
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightword import schemas
from sightword.client.session import OnProgress, Session, once
from sightword.client.uploading import Uploader
from sightword.client.wire import StrPath, absolute, body, file_name, segment, valid
from sightword.errors import Invalid, SightwordError
from sightword.images.folders import canonical, content_id, image_files, open_regular
from sightword.images.formats import BadImage
from sightword.schemas import Job

if TYPE_CHECKING:
    from sightword.datasets.labelled import Data


class Learning(Session):
    """A model is named NAME, for its newest version, or NAME@VERSION."""

    def train(
        self,
        kind: str,
        data: StrPath | None = None,
        *,
        name: str,
        method: str | None = None,
        val: StrPath | None = None,
        words: StrPath | Sequence[str] | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        background: str | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Job:
        """Learn from `data`, or else from people's tags in the collection. The job's `model` is the new version.

        `words` is a house list, or its file. For `wdvrm`, the setting `kinds` is the file of a table of `word,kind`.
        `background` names a class for the pixels that masks leave unlabelled.
        """
        from sightword.datasets import labelled, word_lists

        fields: dict[str, Any] = {"kind": kind, "name": name, "method": method, "seed": seed}
        fields["settings"] = dict(settings or {})
        if table := fields["settings"].pop("kinds", None):
            fields["kinds"] = word_lists.read_kinds(Path(absolute(table)), encoding)
        if isinstance(words, str | os.PathLike):
            fields["words"] = word_lists.read(Path(absolute(words)), encoding)
        elif words is not None:
            fields["words"] = [{"word": word} for word in words]
        route = f"{self._collection}/models"
        with self._wire.stream("POST", f"{self._collection}/training-check", **body(schemas.TrainRequest, **fields)):
            pass  # a mistake shows now, and not after the images have been read

        def read(path: Path) -> "Data":
            if kind == "vocabulary":
                return labelled.read_pictures(path)
            return labelled.read(kind, path, encoding=encoding, separator=separator, background=background)

        given = {"examples": data, "validation": val}
        parts = {key: read(Path(absolute(path))) for key, path in given.items() if path is not None}
        fields |= self._send_examples(parts, {"kind": kind, "method": method}, on_progress)
        job = self._wire.insist(Job, "POST", route, **body(schemas.TrainRequest, once(), **fields))
        return self._follow(job, wait, on_progress)

    def evaluate(
        self,
        model: str,
        data: StrPath | None = None,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        background: str | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Job:
        """Judge the model on `data`, or else on people's tags in the collection. `report` reads the result."""
        from sightword.datasets import labelled

        kind = "tagger" if model == "default" else self.model(model).kind
        parts = {}
        if data is not None:
            parts["examples"] = labelled.read(
                kind, Path(absolute(data)), encoding=encoding, separator=separator, background=background
            )
        request = body(schemas.Examples, once(), **self._send_examples(parts, {"model": model}, on_progress))
        return self._follow(
            self._wire.insist(Job, "POST", f"{self._model(model)}/evaluate", **request), wait, on_progress
        )

    def report(self, of: str | Job) -> schemas.Evaluation:
        """An evaluation's report, or a model's held-out one from training."""
        return self._wire.call(schemas.Evaluation, "GET", self._report_route(of))

    def report_page(self, of: str | Job) -> bytes:
        """The same as HTML, with plots and the worst mistakes as pictures."""
        return self._bytes(f"{self._report_route(of)}?format=html")

    def predict(self, model: str, files: Iterable[StrPath], *, top: int | None = None) -> Iterator[schemas.Prediction]:
        """Labels for each file, in order, with nothing added to the collection. A bad file has an `error`."""
        route = f"{self._model(model)}/predict"
        paths = map(absolute, files)
        while results := [schemas.Prediction(path=path, labels=[]) for path in itertools.islice(paths, 64)]:
            with ExitStack() as stack:
                parts = []
                for result in results:
                    try:
                        parts.append(("files", (file_name(result.path), stack.enter_context(open(result.path, "rb")))))
                    except OSError as error:
                        result.error = f"cannot read the file: {error.strerror}"
                options = {"data": {} if top is None else {"top": top}, "files": parts}
                answers = self._wire.call(schemas.Predictions, "POST", route, **options).predictions if parts else []
            for result, answer in zip([result for result in results if not result.error], answers, strict=True):
                vars(result).update(vars(answer), path=result.path)
            yield from results

    def segment(
        self, model: str, paths: Iterable[StrPath], out: StrPath, *, overlays: bool = False, force: bool = False
    ) -> Iterator[schemas.Prediction]:
        """As `predict`, for files and folders, with each mask written to `out/<subfolders>/<stem>.png`."""
        from sightword.client import masking

        if (kind := "tagger" if model == "default" else self.model(model).kind) != "segmenter":
            raise Invalid(f"{model} is a {kind}, and has no masks to write.")
        files = {
            path: os.path.relpath(path, top if os.path.isdir(top) else os.path.dirname(top))
            for top in (canonical(absolute(each)) for each in paths)
            for path in image_files([top])
        }
        predict = partial(self.predict, model)
        return masking.write_predictions(files, predict, Path(absolute(out)), with_overlays=overlays, force=force)

    def models(self) -> list[schemas.Model]:
        return self._wire.call(schemas.Models, "GET", f"{self._collection}/models").models

    def model(self, model: str) -> schemas.Model:
        return self._wire.call(schemas.Model, "GET", self._model(model))

    def backlog(self, model: str) -> schemas.Backlog:
        """What activating it would take."""
        return self._wire.call(schemas.Backlog, "GET", f"{self._model(model)}/backlog")

    def activate(self, model: str, *, wait: bool = True, on_progress: OnProgress | None = None) -> Job:
        """Apply it to the whole collection, and to all that comes. Activating an older version is the rollback."""
        return self._follow(self._wire.insist(Job, "POST", f"{self._model(model)}/activate"), wait, on_progress)

    def deactivate(self, model: str) -> list[schemas.Model]:
        return self._wire.call(schemas.Models, "POST", f"{self._model(model)}/deactivate").models

    def delete_model(self, model: str) -> schemas.Model:
        return self._wire.call(schemas.Model, "DELETE", self._model(model), repeatable=False)

    def learn_word(self, word: str, *, description: str | None = None, threshold: float = 0.5) -> schemas.Model:
        """Make people's answers on a word into a new version of its own model, which `activate` applies."""
        request = body(schemas.WordRequest, word=word, description=description, threshold=threshold)
        return self._wire.call(schemas.Model, "POST", f"{self._collection}/words", **request)

    def check_word(self, model: str) -> schemas.WordCheck:
        """A taught word's precision. Judge all of its `sample` with `tag`, and ask again."""
        return self._wire.call(schemas.WordCheck, "POST", f"{self._model(model)}/check")

    def suggest(self, word: str, *, limit: int = 20, description: str | None = None) -> schemas.Suggestions:
        """The images most worth a yes or a no for the word. Answer with `tag`, and ask again."""
        request = body(schemas.SuggestionRequest, word=word, limit=limit, description=description)
        return self._wire.call(schemas.Suggestions, "POST", f"{self._collection}/suggestions", **request)

    def _model(self, model: str) -> str:
        return f"{self._collection}/models/{segment(model)}"

    def _report_route(self, of: str | Job) -> str:
        return f"/v1/jobs/{of.id}/evaluation" if isinstance(of, Job) else f"{self._model(of)}/evaluation"

    def _send_examples(
        self, parts: "dict[str, Data]", use: dict[str, Any], on_progress: OnProgress | None
    ) -> dict[str, Any]:
        """Put what the collection lacks of the files in its dataset. Returns the request's fields."""
        from sightword.datasets import labelled

        paths = list({path: None for data in parts.values() for path in data.files})
        failures = {each.path: each.reason for data in parts.values() for each in data.failures}
        with ThreadPoolExecutor(4) as pool:
            ids = {
                path: id
                for path, id in zip(paths, pool.map(lambda p: _identify(p, failures), paths), strict=True)
                if id
            }

        def lacking() -> set[str]:
            queries = (
                body(schemas.DatasetQuery, ids=wanted[n : n + 50_000], **use) for n in range(0, len(wanted), 50_000)
            )
            route = f"{self._collection}/dataset/lacking"
            return {id for query in queries for id in self._wire.insist(schemas.Lacking, "POST", route, **query).ids}

        wanted = list(set(ids.values()))
        unknown = lacking()
        if new := {id: path for path, id in ids.items() if id in unknown}:
            request = body(schemas.DatasetRequest, host=self._host, paths=[] if self._host else list(new.values()))
            job = self._follow(
                self._wire.insist(Job, "POST", f"{self._collection}/dataset", **request), False, on_progress
            )
            if self._host:
                Uploader(self._wire, job.id, {}, lambda: on_progress and on_progress(self.job(job.id))).send(
                    list(new.values())
                )
            if (job := self.wait(job.id, on_progress)).state != "done":
                raise SightwordError(f"The examples could not be read. {job.error}")
            reasons = {file.path: file.reason for file in self.job_files(job.id, outcome="failed")}
            wanted, use = list(new), {}
            unread = lacking()
            failures |= {path: reasons.get(new[id]) or "not an image" for path, id in ids.items() if id in unread}

        fields: dict[str, Any] = {
            "failures": [{"path": p, "reason": schemas.as_reason(r)} for p, r in failures.items()]
        }
        fields["notes"] = [note for data in parts.values() for note in data.notes]
        fields["classes"] = labelled.unite_classes(list(parts.values()))
        for key, data in parts.items():
            sound = {path: labels for path, labels in data.files.items() if path not in failures}
            if len(sound) * 2 < len(data.files) + len(data.failures):
                path, reason = next(iter(failures.items()))
                raise Invalid(
                    f"Most of the examples cannot be read, so nothing was done. The first is {path}: {reason}."
                )
            encoded = {path: base64.b64encode(png).decode() for path, png in data.masks.items()}
            fields[key] = [
                valid(schemas.Example, id=ids[p], path=p, labels=labels, mask=encoded.get(p))
                for p, labels in sound.items()
            ]
        return fields


def _identify(path: str, failures: dict[str, str]) -> str | None:
    try:
        with open_regular(path) as file:
            return content_id(file)
    except (OSError, BadImage) as error:
        failures[path] = f"cannot read the file: {getattr(error, 'strerror', error)}"
        return None
