"""Errors whose message is meant for the user. The client raises the class that the gateway caught."""

import errno


class SightwordError(Exception):
    """Something could not be done. The message says why, and what to do next."""

    status = 500


class Unauthorized(SightwordError):
    status = 401


class Forbidden(SightwordError):
    status = 403


class NotFound(SightwordError):
    status = 404


class Conflict(SightwordError):
    """The request is sound, but the library's state does not allow it."""

    status = 409


class TooLarge(SightwordError):
    status = 413


class Invalid(SightwordError):
    status = 422


class Busy(SightwordError):
    """The backlog is full. The same request will be taken later."""

    status = 429


class Unavailable(SightwordError):
    """Something that Sightword relies on is out of reach: weights, the catalog, the disk."""

    status = 503


class Outage(Unavailable):
    """A server does not answer. It is no fault of the work, which is tried again."""


def for_status(status: int) -> type[SightwordError]:
    return next((kind for kind in SightwordError.__subclasses__() if kind.status == status), SightwordError)


def describe(error: BaseException) -> str:
    """Any exception, as a message for the user."""
    if isinstance(error, SightwordError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        advice = " Make room on the disk." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}.{advice}"
    return f"Unexpected {type(error).__name__}: {error}"
