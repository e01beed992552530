import csv
import datetime
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightword import words
from sightword.datasets import labels, paths, spreadsheets
from sightword.errors import Invalid
from sightword.schemas import Image, Tag

EXPECTED = {"a b.jpg": ["crème brûlée", "Places|Köln", "2024"], "c.jpg": ["2024"]}


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table"

    def read(data, **options):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        found = {}
        for row in labels.read_tags(path, **options):
            found.setdefault(row.image, []).extend(row.words)
        return found

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "path,tags\na b.jpg,crème brûlée;Places|Köln;2024\nc.jpg,2024\n",
        "a b.jpg,crème brûlée; Places | Köln ;2024;\r\rc.jpg,2024",
        "sep=;\r\nPhotos, May\r\n;;\r\nID;File Name;Keywords\r\n"
        '1;a b.jpg;"crème brûlée;Places|Köln;2024"\r\n;;\r\n2;c.jpg;2024',
        "FILE;TAGS\na b.jpg;crème brûlée;Places|Köln;2024\nc.jpg;2024",
        "tag\timage\ncrème brûlée\ta b.jpg\n2024\tc.jpg\ntag\timage\nPlaces|Köln\ta b.jpg\n2024\ta b.jpg\n",
        'SourceFile, Subject\na b.jpg, "crème brûlée, Places|Köln, 2024"\nc.jpg,2024\n',
        "photo,Tag 1,Tag 2,Tag 3,note\na b.jpg,crème brûlée,Places|Köln,2024,x\nc.jpg,,2024,,y\n",
        'path,tags\na b.jpg,"crème brûlée\nPlaces|Köln\n2024"\nc.jpg,2024\n',
        ",path,labels\n0,a b.jpg,\"['crème brûlée', 'Places|Köln', '2024']\"\n1,c.jpg,['2024']\n",
        '{"path": "a b.jpg", "tags": ["crème brûlée", "Places|Köln", 2024]}\n\n{"Keywords": 2024, "file": "c.jpg"}\n',
        '[{"path": "a b.jpg", "tags": "crème brûlée;Places|Köln;2024"},\n {"path": "c.jpg", "tags": "2024"}]',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text.encode(encoding)) == EXPECTED


def test_a_workbook_reads_the_same(read):
    rows = [
        ["My photos"],
        [],
        [None, "Path", "Tags"],
        [None, "a b.jpg", "crème brûlée;Places|Köln;2024"],
        [1, "c.jpg", 2024.0],
    ]
    assert read(workbook([["notes"]], rows)) == EXPECTED


@given(st.text("👩\u200d🔧✅æÆøØя上=", min_size=1, max_size=9).filter(lambda word: word.strip("\u200d")))
def test_utf_8_is_never_taken_for_a_code_page(read, word):
    assert read(f"path,tags\na.jpg,{word}") == {"a.jpg": [word]}


def test_other_code_pages(read):
    assert read("path,tags\na.jpg,Москва;река;зима".encode("cp1251")) == {"a.jpg": ["Москва", "река", "зима"]}
    assert read("path,tags\na.jpg,Łódź".encode("cp1250"), encoding="cp1250") == {"a.jpg": ["Łódź"]}


def test_a_comma_is_part_of_a_tag_where_something_else_parts_them(read):
    assert read('path,tags\na.jpg,"Doe, J.;x"')["a.jpg"] == ["Doe, J.", "x"]
    assert read('path,tags\na.jpg,"Doe, J."\na.jpg,x')["a.jpg"] == ["Doe, J.", "x"]
    assert read('path,tags\na.jpg,"Doe, J."', separator=";")["a.jpg"] == ["Doe, J."]
    assert read('path,tags\na.jpg,"cat, dog"', separator=",")["a.jpg"] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('path,tags\nb.jpg,x\na.jpg,"Doe, J."', "Row 3 .* one tag or several"),
        ("path,tags\na.jpg,cat,dog", "Row 2 .* more cells"),
        ('path,tags\na.jpg,"cat\nb.jpg,dog', "Row 2 .* quote"),
        ("path,tags\n,cat", "Row 2 .* names no image"),
        ("path,tags\na.jpg," + "x" * 201, "Row 2 .* 200"),
        ("path,path,tags\na.jpg,b.jpg,x", "Row 1 .* several columns"),
        ("where,what\nhere,x", "needs a header .* where, what"),
        ('{"path": "a.jpg", "tags": []}\n{"path": ', "Row 2 .* not JSON"),
        ("", "empty"),
        (b"\xd0\xcf\x11\xe0 and so on", "old format"),
        (workbook([["path", "tags"], ["a.jpg", datetime.date(2020, 5, 1)]]), "Row 2 .* date"),
        (workbook([["path", "tags"]], [["file", "tag"]]), "several sheets"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_an_ambiguous_table_is_refused_with_the_row_and_the_cause(read, data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


@given(
    st.lists(st.text("=+-@'\",;|[] aé上", min_size=1, max_size=6), max_size=4).map(words.distinct),
    st.sampled_from("=@'a"),
)
def test_exports_read_back_with_people_s_tags_alone_and_no_cell_is_a_formula(read, names, start):
    tags = [*(Tag(name=name, score=1, source="person") for name in names), Tag(name="guess", score=1, source="default")]
    blank = {"missing": [], "width": 1, "height": 1, "taken": None, "camera": "-1", "pending": False, "rejected": []}
    image = Image(id="a" * 64, paths=[f"{start}x;=y.jpg"], tags=tags, **blank)
    table = b"".join(spreadsheets.render([[image]]))
    assert read(table) == read(json.dumps(image.model_dump())) == {image.paths[0]: names}
    for delimiter in ",;":
        rows = csv.reader(
            io.StringIO(table.decode("utf-8-sig")),
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if delimiter == ";" else 0,
        )
        assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_paths_from_elsewhere_are_matched_by_their_ends_and_never_by_chance():
    known = ["/mnt/pics/2020/a.jpg", "/mnt/pics/2020/b.jpg", "/mnt/pics/2021/b.jpg", "/mnt/pics/Ko\u0308ln.JPG"]
    expected = {
        r"C:\Users\me\Photos\2020\a.jpg": [known[0]],
        r"C:\Users\me\Photos\2021\b.jpg": [known[2]],
        r"C:\Users\me\Photos\2019\a.jpg": [],
        r".\köln.jpg": [known[3]],
        "2019/a.jpg": [],
        "b.jpg": known[1:3],
    }
    assert paths.match(expected, known) == expected
