"""Bringing a gateway up to date with folders of this machine.

Files whose size and dates it knows are not read. The others are hashed and offered, and only the bytes that it
lacks are sent. So running the same ingest again is also how an upload resumes.
"""

import io
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any

from sightword import schemas
from sightword.client.wire import Wire, body, file_name
from sightword.errors import TooLarge
from sightword.images import sidecars
from sightword.images.archives import is_archive
from sightword.images.folders import Absences, Found, content_id, needs_reading, open_regular, unread_counts, walk
from sightword.images.formats import BadImage, NotAnImage, identify
from sightword.schemas import ClientFailure, ClientFile, KnownName, Report

PARALLEL_REQUESTS = 4
GROUP_FILES, GROUP_BYTES = 256, 16 * 2**20


def describe(file: Found) -> ClientFile:
    assert file.stamp
    same = {field: getattr(file, field) for field in ("path", "volume_depth", "named", "sidecar_stamp")}
    return ClientFile(inode=file.inode or 0, **same, **file.stamp._asdict())


def known_names(wire: Wire, collection: str, host: str | None, folder: str) -> Iterator[KnownName]:
    return wire.lines(KnownName, "POST", f"{collection}/names", **body(schemas.NamesRequest, host=host, path=folder))


class Uploader:
    def __init__(self, wire: Wire, job_id: str, known: dict[str, KnownName], tick: Callable[[], object]) -> None:
        """`tick` is called about once a second."""
        self._wire = wire
        self._route = f"/v1/jobs/{job_id}"
        self._unseen = known
        self._twins: dict[str, KnownName] = {}
        self._tick = tick
        self._unread: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._states: dict[str, str] = {}
        self._failures: list[ClientFailure] = []
        self._ticked_at = time.monotonic()

    def send(self, sources: list[str]) -> None:
        pool = ThreadPoolExecutor(PARALLEL_REQUESTS)
        running: set[Future[None]] = set()
        try:
            for group in self._groups(sources):
                running = self._wait(running | {pool.submit(self._send_group, group)}, 2 * PARALLEL_REQUESTS)
            self._wait(running, 0)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

        absences = Absences()
        for path, name in (self._twins | self._unseen).items():
            self._keep_alive()
            self._states[path] = absences.state(path, name.volume_depth)
        states, failures = iter(self._states.items()), iter(self._failures)
        while any((news := {"states": dict(islice(states, 1000)), "failures": list(islice(failures, 1000))}).values()):
            self._report(**news)
        self._report(unread=self._unread, last=True)

    def _wait(self, running: set[Future[None]], most: int) -> set[Future[None]]:
        while len(running) > most:
            done, running = wait(running, 0.5, FIRST_COMPLETED)
            for future in done:
                future.result()
            self._keep_alive()
        return running

    def _keep_alive(self) -> None:
        if time.monotonic() - self._ticked_at > 1:
            with self._counting:
                unread = dict(self._unread)
            self._report(unread=unread)
            self._tick()
            self._ticked_at = time.monotonic()

    def _count(self, name: KnownName | None) -> None:
        with self._counting:
            self._unread.update(unread_counts(name))

    def _fail(self, path: str, reason: str) -> None:
        self._failures.append(ClientFailure(path=path, reason=schemas.as_reason(reason)))

    def _groups(self, sources: list[str]) -> Iterator[list[ClientFile]]:
        group: list[ClientFile] = []
        size, most = 0, 8  # the first groups are small, so that the workers start at once
        for file in walk(sources):
            self._keep_alive()
            name = self._unseen.pop(file.path, None) if file.stamp else None
            if file.problem:
                self._fail(file.path, file.problem)
            elif file.stamp and needs_reading(file, name):
                if group and (len(group) == most or size + file.stamp.size > GROUP_BYTES):
                    yield group
                    group, size, most = [], 0, min(2 * most, GROUP_FILES)
                group.append(describe(file))
                size += file.stamp.size
            else:
                self._count(name)
                if name and name.state in ("missing", "removed"):
                    self._states[file.path] = "present"
        if group:
            yield group

    def _send_group(self, group: list[ClientFile]) -> None:
        with ExitStack() as stack:
            opened: dict[str, tuple[ClientFile, Any]] = {}
            for file in group:
                try:
                    data = self._read(file, stack)
                    opened[file.path] = (file, data)
                except NotAnImage:
                    self._count(None)
                except (BadImage, OSError) as error:
                    self._fail(
                        file.path,
                        f"cannot read the file: {error.strerror}" if isinstance(error, OSError) else str(error),
                    )
            answer = self._report(offers=[file for file, _ in opened.values()])
            self._twins.update((twin.path, twin) for twin in answer.twins)
            wanted = [opened[path] for path in answer.paths]
            if not wanted:
                return
            details = json.dumps([file.model_dump() for file, _ in wanted])
            parts = [("files", (file_name(file.path), data)) for file, data in wanted]
            try:
                self._wire.insist(
                    schemas.Wanted, "POST", f"{self._route}/files", data={"details": details}, files=parts
                )
            except TooLarge as error:
                for file, _ in wanted:
                    self._fail(file.path, f"too large: {error}")

    def _read(self, file: ClientFile, stack: ExitStack) -> Any:
        """Sets the file's id, unless it is an archive. A small file is held in memory, so that it cannot change."""
        with ExitStack() as opening:
            data = opening.enter_context(open_regular(file.path))
            if not (file.named and is_archive(file.path, data.read(512))):
                identify(data, file.path)
                data = io.BytesIO(data.read()) if file.size <= GROUP_BYTES else data
                file.id = content_id(data)
                file.sidecar, file.warning = sidecars.read(file.path, file.sidecar_stamp, open_regular)
            if not isinstance(data, io.BytesIO):
                stack.push(opening.pop_all())
            return data

    def _report(self, **news: Any) -> schemas.Wanted:
        return self._wire.insist(schemas.Wanted, "POST", f"{self._route}/report", **body(Report, **news))
