"""What all of a client's calls share: the connection, the collection, and following jobs."""

import io
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx2

from sightword import schemas
from sightword.client.wire import S, StrPath, Wire, file_name, segment
from sightword.errors import Invalid, NotFound
from sightword.naming import this_host
from sightword.schemas import FINAL_STATES, Job

OnProgress = Callable[[Job], object]


class Session:
    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        collection: str = "default",
        patience: float = 300,
        transport: httpx2.BaseTransport | None = None,
        shares_files: bool = False,
    ) -> None:
        """With `shares_files`, the workers read this machine's files where they lie, and nothing is uploaded."""
        if not re.fullmatch(schemas.COLLECTION_NAME, collection):
            raise Invalid("A collection's name has up to 64 letters, digits and '_', and may go on with '.' and '-'.")
        if not re.match("https?://", url):
            raise Invalid(f"The gateway's address {url!r} must start with http:// or https://.")
        if api_key and not (api_key.strip().isascii() and api_key.strip().isprintable()):
            raise Invalid("An API key has only ASCII letters, digits and signs. Check SIGHTWORD_API_KEY.")
        http = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=httpx2.Timeout(600, connect=10),
            transport=transport,
            trust_env=transport is None,
        )
        self._wire = Wire(http, patience if transport is None else 0)
        self._collection = f"/v1/collections/{quote(collection, safe='')}"
        self._host = None if shares_files else this_host()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._wire.http.close()

    def job(self, job_id: str, *, wait: float = 0) -> Job:
        """The job now, or as soon as it finishes within `wait` seconds."""
        return self._wire.insist(Job, "GET", f"/v1/jobs/{segment(job_id)}", params={"wait": wait})

    def wait(self, job_id: str, on_progress: OnProgress | None = None) -> Job:
        while (job := self.job(job_id, wait=0.5 if on_progress else 30)).state not in FINAL_STATES:
            if on_progress:
                on_progress(job)
        return job

    def jobs(self) -> Iterator[Job]:
        """The collection's jobs, newest first."""
        return (job for page in self._pages(schemas.JobPage, f"{self._collection}/jobs") for job in page.jobs)

    def job_files(self, job_id: str, *, outcome: str | None = None) -> Iterator[schemas.FileOutcome]:
        """What became of each file. A folder's unchanged files are only counted."""
        params = {"outcome": outcome} if outcome else {}
        pages = self._pages(schemas.FilePage, f"/v1/jobs/{segment(job_id)}/files", limit=1000, **params)
        return (file for page in pages for file in page.files)

    def cancel(self, job_id: str) -> Job:
        return self._wire.call(Job, "POST", f"/v1/jobs/{segment(job_id)}/cancel")

    def retry(self, job_id: str, *, wait: bool = True, on_progress: OnProgress | None = None) -> Job:
        job = self._wire.call(Job, "POST", f"/v1/jobs/{segment(job_id)}/retry", repeatable=False)
        return self._follow(job, wait, on_progress)

    def _follow(self, job: Job, wait: bool, on_progress: OnProgress | None) -> Job:
        if on_progress:
            on_progress(job)
        return self.wait(job.id, on_progress) if wait else job

    def _bytes(self, route: str, method: str = "GET") -> bytes:
        with self._wire.stream(method, route) as response:
            return response.read()

    def _pages(self, page_type: type[S], route: str, **params: Any) -> Iterator[S]:
        while True:
            yield (page := self._wire.call(page_type, "GET", route, params=params))
            if not (cursor := dict(page)["cursor"]):
                return
            params["cursor"] = cursor


def once(token: str | None = None) -> dict[str, str]:
    return {"Idempotency-Key": token or secrets.token_hex(16)}


def file_part(file: StrPath | tuple[str, bytes], stack: ExitStack) -> tuple[str, Any]:
    if isinstance(file, tuple):
        return file[0], io.BytesIO(file[1])
    try:
        return file_name(file), stack.enter_context(Path(file).open("rb"))
    except OSError as error:
        raise NotFound(f"Cannot read {file}: {error.strerror}.") from None
