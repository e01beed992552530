"""The one reader of people's tables: CSV with any usual delimiter, xlsx, and JSON Lines."""

import csv
import io
import itertools
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sightword.errors import Invalid, NotFound, TooLarge

MOST_BYTES = 256 * 2**20
MOST_ROWS, MOST_COLUMNS = 2**22, 1000
_HEADER_WITHIN = 30  # rows
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]  # with more, short tables are often misjudged


Rows = Iterator[tuple[int, Sequence[Any]]]


class Column(NamedTuple):
    """`synonyms` are groups of headings in lower case, without spaces or signs. The first group found is taken."""

    synonyms: Sequence[str]
    is_list: bool = False  # it may fill several columns, such as "tag 1" and "tag 2"
    is_required: bool = True
    is_usual: bool = False  # though not required, so another column in its place is taken for a mistake


@dataclass(frozen=True)
class Record:
    row: int
    cells: dict[str, list[Any]]  # for each column, its values that are not empty; from JSON, they may be lists

    def text(self, column: str) -> str:
        return str(next(iter(self.cells.get(column, ())), ""))


def as_text(cell: str) -> str:
    """So that a spreadsheet does not run it as a formula, even if it splits the line elsewhere. `read` undoes it."""
    return re.sub(r"(^|[;\t\n\r])(?='*[=+\-@])", r"\1'", cell)


def read(
    file: BinaryIO,
    name: str,
    columns: Mapping[str, Column],
    is_data: Callable[[str], bool],
    encoding: str | None = None,
) -> Iterator[Record]:
    """Raises `Invalid` with the row and the cause.

    A table needs no header if it has just the `columns`, in order, and its first cell `is_data`.
    """
    data = _contents(file, name)
    table = _Table(name, columns, is_data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(f"{name} is in Excel's old format, or has a password. Save it as .xlsx or as CSV.")
    if data.startswith(b"PK\3\4"):
        return table.of_workbook(data)
    text = text_of(io.BytesIO(data), name, encoding)
    return table.of_json(text) if re.match(r"\s*(\[\s*)?\{\s*\"", text) else table.of_csv(text)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise NotFound(f"Cannot read {path}: {error.strerror}.") from None


def _contents(file: BinaryIO, name: str) -> bytes:
    size = file.seek(0, io.SEEK_END) if file.seekable() else 0
    if file.seekable():
        file.seek(0)
    if size > MOST_BYTES or len(data := file.read(size or MOST_BYTES + 1)) > MOST_BYTES:
        raise TooLarge(f"{name} is too large: a table may have {MOST_BYTES:,} bytes.")
    return data


def text_of(file: BinaryIO, name: str, encoding: str | None) -> str:
    return _decode(_contents(file, name), name, encoding).lstrip("\ufeff").rstrip("\x1a\0")


def _decode(data: bytes, name: str, encoding: str | None) -> str:
    import charset_normalizer

    if encoding:
        try:
            return data.decode(encoding)
        except (LookupError, ValueError) as error:
            raise Invalid(f"{name} cannot be read as {encoding}: {error}.") from None
    # Tags with emoji or many accents look like noise to it, so nothing is dropped for that, and UTF-8 wins if it fits.
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
    decoded = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if decoded is None:
        raise Invalid(f"{name} is not text in a known encoding. Save it as UTF-8, or name its encoding.")
    return str(decoded)


def _heading(cell: object) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", str(cell).casefold()) if isinstance(cell, str) and len(cell) < 100 else ""


class _Table:
    def __init__(self, name: str, columns: Mapping[str, Column], is_data: Callable[[str], bool]) -> None:
        self._name = name
        self._columns = columns
        self._is_data = is_data

    def _fault(self, row: int, cause: str) -> Invalid:
        return Invalid(f"Row {row} of {self._name} {cause}.")

    def _places(self, cells: Sequence[Any]) -> dict[str, list[int]]:
        """Where the columns are, if this row is the header."""
        headings = list(map(_heading, cells))
        found: dict[str, list[int]] = {}
        for name, column in self._columns.items():
            free = [(n, h) for n, h in enumerate(headings) if not any(n in taken for taken in found.values())]
            for group in map(str.split, column.synonyms):
                if places := [n for n, h in free if (h.rstrip("0123456789") if column.is_list else h) in group]:
                    found[name] = places
                    break
        return found

    def _is_header(self, cells: Sequence[Any]) -> bool:
        found = self._places(cells)
        return all(name in found for name, column in self._columns.items() if column.is_required)

    def of_csv(self, text: str) -> Iterator[Record]:
        def rows(delimiter: str, source: str, strict: bool) -> Rows:
            reader = csv.reader(io.StringIO(source, None), delimiter=delimiter, strict=strict, skipinitialspace=True)
            number = 0
            try:
                for number, cells in enumerate(reader, 1):
                    yield number, cells
            except csv.Error as error:
                if strict:
                    raise self._fault(
                        number + 1, f"cannot be read: {error}. Look for a quote that is left open"
                    ) from None

        def merit(delimiter: str) -> tuple[int, bool]:
            top = [cells for _, cells in itertools.islice(rows(delimiter, text[:100_000], False), _HEADER_WITHIN)]
            named = max((len(self._places(cells)) for cells in top if self._is_header(cells)), default=0)
            first = next((cells for cells in top if any(cells)), [])
            return named, len(first) > 1 and self._is_data(first[0].strip()) and not set(first[0]) & set(",;\t")

        delimiter = max(",;\t|", key=merit)
        # Typed by hand, `a.jpg;cat;dog` can only be a list. With commas, the comma may be part of a name.
        return self._records(rows(delimiter, text, True), spills=delimiter in ";\t")

    def of_workbook(self, data: bytes) -> Iterator[Record]:
        import openpyxl

        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                size = sum(each.file_size for each in archive.infolist() if each.filename.endswith(".xml"))
            if size > min(MOST_BYTES, max(2**24, 200 * len(data))):
                raise TooLarge(f"{self._name} is too large when unpacked. Save it as CSV.")
            with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
                book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
                sheets = {each.title: _sheet_rows(each) for each in book.worksheets if each.sheet_state == "visible"}
        except TooLarge:
            raise
        except Exception as error:  # it raises nearly anything on damaged data
            raise Invalid(f"{self._name} is not a whole .xlsx workbook ({error}). Save it as .xlsx or CSV.") from None
        fitting = [t for t, rows in sheets.items() if any(self._is_header(c) for _, c in rows[:_HEADER_WITHIN])]
        if fitting[1:]:
            raise Invalid(f"{self._name} has such a table on several sheets: {', '.join(fitting)}. Save one as CSV.")
        return self._records(iter(sheets[fitting[0]] if fitting else next(filter(None, sheets.values()), [])), True)

    def of_json(self, text: str) -> Iterator[Record]:
        is_array = text.lstrip().startswith("[")
        lines: Iterable[tuple[int, str]] = [(1, text)] if is_array else enumerate(io.StringIO(text, None), 1)
        for number, line in ((number, line) for number, line in lines if line.strip()):
            try:
                parsed = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise self._fault(
                    getattr(error, "lineno", 1) if is_array else number, f"is not JSON: {error}"
                ) from None
            for row, fields in enumerate(parsed, 1) if is_array else [(number, parsed)]:
                if not isinstance(fields, dict) or not self._is_header(list(fields)):
                    raise self._fault(row, f"needs the fields {self._wanted()}")
                yield self._record(row, list(fields.values()), self._places(list(fields)), unescapes=False)

    def _wanted(self) -> str:
        return " and ".join(f"`{name}`" for name, each in self._columns.items() if each.is_required)

    def _records(self, rows: Rows, spills: bool) -> Iterator[Record]:
        rows = ((n, cells) for n, cells in rows if any(cell is not None and str(cell).strip() for cell in cells))
        top = list(itertools.islice(rows, _HEADER_WITHIN))
        if not top:
            raise Invalid(f"{self._name} is empty.")
        at = next((place for place, (_, cells) in enumerate(top) if self._is_header(cells)), None)
        if at is not None:
            header = list(top[at][1])
        elif self._is_data(str(top[0][1][0]).strip()):
            header, at, spills = list(self._columns), -1, False
        else:
            row, cells = max(top, key=lambda each: len(self._places(each[1])))
            seen = ", ".join(str(cell)[:40] for cell in cells[:12] if cell)
            raise Invalid(f"{self._name} needs a header with the columns {self._wanted()}. Row {row} has: {seen}.")

        places = self._places(header)
        for name, column in self._columns.items():
            if column.is_usual and name not in places and sum(map(bool, header)) > len(places):
                raise Invalid(f"{self._name} has no column named `{name}` among {', '.join(map(str, header))}.")
            if places.get(name, [])[1:] and not column.is_list:
                raise self._fault(top[at][0], f"has several columns that could be `{name}`. Rename or remove one")
        width = max(place for place, cell in enumerate(header) if cell) + 1
        last = next((name for name in places if width - 1 in places[name] and self._columns[name].is_list), None)
        for row, cells in itertools.chain(top[at + 1 :], rows):
            if list(cells) == header:  # tables that were joined
                continue
            beyond = [place for place in range(width, len(cells)) if cells[place] and str(cells[place]).strip()]
            if beyond and not (spills and last):
                raise self._fault(row, f"has more cells than the {width} of its header. Put quotes around a list")
            yield self._record(row, cells, places | ({last: places[last] + beyond} if last else {}), unescapes=True)

    def _record(self, row: int, cells: Sequence[Any], places: dict[str, list[int]], unescapes: bool) -> Record:
        def value(cell: Any) -> Any:
            if isinstance(cell, str):
                return (re.sub(r"(^|[;\t\n\r])'(?='*[=+\-@])", r"\1", cell) if unescapes else cell).strip()
            if isinstance(cell, int | float):
                return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
            if cell is None or isinstance(cell, list):
                return cell
            raise self._fault(row, f"has {cell}, which is not text. If a spreadsheet made a date of it, retype it")

        found = {name: [value(cells[place]) for place in some if place < len(cells)] for name, some in places.items()}
        return Record(row, {name: list(filter(None, values)) for name, values in found.items()})


def _sheet_rows(sheet: Any) -> list[tuple[int, Sequence[Any]]]:
    sheet.reset_dimensions()  # some programs declare wrong ones
    rows = enumerate(itertools.islice(sheet.iter_rows(values_only=True), MOST_ROWS), 1)
    return [(number, cells[:MOST_COLUMNS]) for number, cells in rows if any(cell is not None for cell in cells)]
