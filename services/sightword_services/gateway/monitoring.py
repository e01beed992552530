"""Probes, Prometheus metrics and the access log. None of them names a collection's contents."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from fastapi import APIRouter, FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sightword.catalog import jobs, ledger, workers
from sightword.catalog.tables import OUTCOMES
from sightword.errors import Outage, SightwordError
from sightword.library import Library
from sightword.schemas import FINAL_STATES
from sightword_services.gateway.access import is_open
from sightword_services.gateway.context import Served

log = logging.getLogger("sightword.access")


def monitor(app: FastAPI, library: Library) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Ledger(library))
    labels = ["method", "route", "status"]
    app.add_middleware(_Timing, Histogram("sightword_request_seconds", "Time to answer.", labels, registry=registry))
    router = APIRouter(tags=["monitoring"])

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        """The process answers."""
        return {"status": "ok"}

    @router.get("/readyz")
    def readiness(backend: Served) -> dict[str, str]:
        """The catalog, the object store and the broker answer too."""
        checks = {"catalog": lambda: _ping(library), "object store": lambda: library.objects.prepare()}
        for name, check in (checks | {"broker": backend.dispatcher.check}).items():
            try:
                check()
            except (SightwordError, OSError) as error:
                log.warning("Not ready: %s", error)  # the details are not for callers without a key
                raise Outage(f"The {name} is not ready.") from None
        return {"status": "ready"}

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    app.include_router(router)


def _ping(library: Library) -> None:
    with library.catalog.read():
        pass


class _Ledger(Collector):
    """These come from the catalog, so every gateway reports the same numbers."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def collect(self) -> Iterator[Metric]:
        found = []
        with suppress(SightwordError), self._library.catalog.read() as db:
            found = [jobs.backlog(db), ledger.batches_by_role(db), workers.slots(db)]
            totals = jobs.totals(db)
        yield GaugeMetricFamily("sightword_catalog_up", "Whether the catalog answers.", value=bool(found))
        if not found:
            return
        names = {
            "backlog_images": "Files waiting.",
            "backlog_batches": "Batches waiting.",
            "worker_slots": "Live slots.",
        }
        for (name, text), values in zip(names.items(), found, strict=True):
            gauge = GaugeMetricFamily(f"sightword_{name}", text, labels=["stage"])
            for role in ledger.ROLES:
                gauge.add_metric([role], values.get(role, 0))
            yield gauge
        files = CounterMetricFamily("sightword_files", "Files settled.", labels=["outcome"])
        for outcome in OUTCOMES:
            files.add_metric([outcome], sum(int(getattr(row, outcome)) for row in totals))
        yield files
        states = GaugeMetricFamily("sightword_jobs", "Jobs.", labels=["state"])
        for state in ("queued", "running", *FINAL_STATES):
            states.add_metric([state], sum(row.jobs for row in totals if row.state == state))
        yield states
        count, seconds = next(((row.jobs, row.seconds) for row in totals if row.state == "done"), (0, 0))
        yield SummaryMetricFamily("sightword_job_seconds", "From accepting a job to its end.", count, seconds)


class _Timing:
    def __init__(self, app: ASGIApp, histogram: Histogram) -> None:
        self._app = app
        self._histogram = histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or is_open(scope["path"]):
            return await self._app(scope, receive, send)
        start, status, location = time.perf_counter(), 500, ""

        async def watching(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                status, location = message["status"], Headers(raw=message["headers"]).get("location", "")
            await send(message)

        try:
            await self._app(scope, receive, watching)
        finally:
            seconds = time.perf_counter() - start
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in ("GET", "POST", "PUT", "DELETE") else "other"
            self._histogram.labels(method, route, status).observe(seconds)
            job = (location or scope["path"]).partition("/v1/jobs/")[2].partition("/")[0]
            log.info(
                "%s %s",
                method,
                scope["path"],
                extra={"status": status, "seconds": round(seconds, 4), "job": job or None},
            )
