"""Finding the files that a table means, when it was written on another machine or in another folder."""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from sightword.words import fold

Parts = tuple[str, ...]


def beside(table: Path, written: str) -> list[str]:
    """What the path may mean on this machine. A relative one starts at the table."""
    if written.startswith("file://"):
        written = unquote(written.removeprefix("file://"))
    spellings = dict.fromkeys((written, written.replace("\\", "/")))
    return [os.path.normpath(table.absolute().parent / os.path.expanduser(each)) for each in spellings]


def _parts(path: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", fold(path)) if part not in ("", ".", ".."))


def shared_start(paths: Iterable[Sequence[str]]) -> int:
    """How many parts all the paths have in common at their start."""
    return sum(1 for _ in itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False)))


def match(wanted: Iterable[str], known: Iterable[str]) -> dict[str, list[str]]:
    """For each wanted path, the known ones that end like it for longest, whatever their case and Unicode form.

    A relative path must match whole. An absolute one may have had other folders at its start, but two such starts
    cannot both have become one folder: `2019/a.jpg` is not `2020/a.jpg` just because that is the only one here.
    """
    by_name = defaultdict(list)
    for path in known:
        if parts := _parts(path):
            by_name[parts[-1]].append((path, parts))

    found: dict[str, list[str]] = {}
    moves: dict[str, tuple[Parts, Parts]] = {}
    for path in wanted:
        parts, is_absolute = _parts(path), re.match(r"[/\\~]|[A-Za-z]:|file://", path)
        others = by_name.get(parts[-1], []) if parts else []
        shared = [shared_start([parts[::-1], other[::-1]]) for _, other in others]
        longest = max(shared, default=0)
        best = [each for each, count in zip(others, shared, strict=True) if count == longest]
        found[path] = [each for each, _ in best] if is_absolute or longest == len(parts) else []
        if len(found[path]) == 1 and longest < min(len(parts), len(best[0][1]) + 1):
            moves[path] = (parts[:-longest], best[0][1][:-longest])

    votes = Counter(moves.values())
    for path, (old, new) in moves.items():
        rivals = (n for (o, to), n in votes.items() if (o, to) != (old, new) and (o == old[: len(o)] or to == new))
        if new and votes[old, new] <= max(rivals, default=0):
            found[path] = []
    return found
