"""Logs as one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

_EXTRAS = ("job", "stage", "batch", "attempt", "status", "seconds")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name in _EXTRAS if (value := getattr(record, name, None)) is not None},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("sightword", "sightword_services", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
