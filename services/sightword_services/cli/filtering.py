"""The options that narrow `search`, `facets` and `export`."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer


def _repeatable(flag: str, metavar: str, help: str) -> Any:
    return Annotated[list[str] | None, typer.Option(flag, metavar=metavar, help=f"{help} Repeatable.")]


_OPTIONS = {
    "tags": _repeatable("--tag", "WORD", "Only with this tag."),
    "any_tags": _repeatable("--any-tag", "WORD", "Only with one of these tags."),
    "not_tags": _repeatable("--not-tag", "WORD", "Only without this tag."),
    "classes": _repeatable("--class", "NAME", "Only of one of these classes."),
    "segments": _repeatable("--segment", "NAME:30%", "Only with at least this share of a segment."),
    "folder": Annotated[str | None, typer.Option(metavar="PATH", help="Only under this folder.")],
    "taken_from": Annotated[str | None, typer.Option(metavar="DATE", help="Only taken from this year, month or day.")],
    "taken_to": Annotated[str | None, typer.Option(metavar="DATE", help="Only taken up to its end, as in 2021-06.")],
}


def filtered(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options, in place of its first parameter, which then gets those that were given."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        filters = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        if "folder" in filters and os.path.isdir(filters["folder"]):
            filters["folder"] = os.path.realpath(filters["folder"])
        command(filters, **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    added = (
        inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=a) for n, a in _OPTIONS.items()
    )
    vars(run).update(__signature__=inspect.Signature([*own, *added]))
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own} | _OPTIONS
    return run
