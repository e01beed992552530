"""Tags as text. A tag with parents is a path, as in `Places|Turkey`."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

LEVEL = "|"
MOST_LENGTH = 200
PEOPLE = ("person", "metadata")  # the sources of tags that are not a model's

_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


def visible(text: str) -> str:
    """With single spaces, or `ValueError`."""
    text = " ".join(_INVISIBLE.sub("", text).split())
    if not text or _UNSAFE.search(text):
        raise ValueError("it needs visible text, and no control characters")
    return text


def tidy(word: str) -> str:
    """The spelling that is stored, or `ValueError`."""
    word = visible(LEVEL.join(filter(None, map(str.strip, visible(word).split(LEVEL)))))
    if len(word) > MOST_LENGTH:
        raise ValueError(f"it has over {MOST_LENGTH} characters")
    return word


def fold(word: str) -> str:
    """The form in which words are compared: without regard to letter case or Unicode form."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", word).casefold())


def distinct(words: Iterable[str]) -> list[str]:
    """Each word once, tidied, in its first spelling. What cannot be a tag is left out."""
    found: dict[str, str] = {}
    for word in words:
        with suppress(ValueError):
            found.setdefault(fold(word := tidy(word)), word)
    return list(found.values())


def leaf(word: str) -> str:
    return word.rpartition(LEVEL)[2]


def covers(wanted: str, word: str) -> bool:
    """Whether `wanted` is one or more whole levels of `word`. Both are folded."""
    return f"{LEVEL}{wanted}{LEVEL}" in f"{LEVEL}{word}{LEVEL}"
