"""Printing. Results go to standard output and all else to standard error."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import typer

if TYPE_CHECKING:
    from sightword.schemas import Label, Schema

S = TypeVar("S", bound="Schema")


def plain(text: str) -> str:
    """A file's name or a tag, with what would steer the terminal spelled out."""
    return re.sub("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda found: ascii(found[0])[1:-1], text)


def complain(message: str) -> None:
    print("\n".join(map(plain, message.split("\n"))), file=sys.stderr)


def emit(results: Iterable[S], as_json: bool, describe: Callable[[S], str]) -> None:
    for result in results:
        print(result.to_json() if as_json else describe(result))


def report_failures(failures: list[str]) -> None:
    """If there are any, the command ends with status 3."""
    for failure in failures:
        complain(f"failed: {plain(failure)}")
    if failures:
        raise typer.Exit(3)


def words(labels: Iterable["Label"]) -> str:
    return ", ".join(f"{plain(label.name)} {label.score:.2f}" for label in labels) or "(no tags)"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
