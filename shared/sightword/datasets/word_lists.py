"""House lists: a word on each line, or Lightroom's keyword list, where tabs make a hierarchy."""

from pathlib import Path

from sightword import words
from sightword.datasets import tables
from sightword.datasets.tables import Column
from sightword.errors import Invalid
from sightword.schemas import ListedWord

KINDS = ("clear foreground", "vague foreground", "clear background", "vague background", "abstract")


def read(path: Path, encoding: str | None = None) -> list[ListedWord]:
    """`{braces}` hold a synonym of the word above, and `[brackets]` a heading that is no keyword itself."""
    with tables.opened(path) as file:
        lines = tables.text_of(file, path.name, encoding).splitlines()
    listed: list[ListedWord] = []
    parents: list[tuple[int, ListedWord]] = []
    for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
        text, depth = line.strip(), len(line[: -len(line.lstrip())].expandtabs(4))
        depth *= depth > 1  # a stray space is no level
        try:
            if "\t" in text:
                raise ValueError("a list has one word on each line")
            if text[0] + text[-1] == "{}" and listed:
                listed[-1].synonyms.append(words.tidy(text[1:-1]))
                continue
            parents = [(indent, parent) for indent, parent in parents if indent < depth]
            is_heading = text[0] + text[-1] == "[]"
            levels = [*(parent.word for _, parent in parents[-1:]), text[1:-1] if is_heading else text]
            listed.append(ListedWord(word=words.tidy(words.LEVEL.join(levels)), is_parent=is_heading))
        except ValueError as error:
            raise Invalid(f"Line {number} of {path.name} has {text[:60]!r}, and {error}.") from None
        for _, parent in parents:
            parent.is_parent = True
        parents.append((depth, listed[-1]))
    if not listed:
        raise Invalid(f"{path.name} has no words.")
    return listed


def read_kinds(path: Path, encoding: str | None = None) -> dict[str, int]:
    """A table of `word,kind`, for the weighted relevance model."""
    columns = {"word": Column(["word tag keyword"]), "kind": Column(["kind type category"])}
    found = {}
    with tables.opened(path) as file:
        for record in tables.read(file, path.name, columns, bool, encoding):
            kind = " ".join(record.text("kind").lower().replace("_", " ").replace("-", " ").split())
            if kind not in KINDS or not words.distinct([record.text("word")]):
                raise Invalid(f"Row {record.row} of {path.name} needs a word, and one of: {', '.join(KINDS)}.")
            found[words.tidy(record.text("word"))] = KINDS.index(kind)
    return found
