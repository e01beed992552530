import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightword.datasets import manifests
from sightword.errors import Invalid
from sightword.images import archives
from sightword.images.formats import BadImage
from sightword.settings import Settings
from tests.support.pictures import tarred, zipped


def rows(data):
    return [(key, ref) for _, key, ref in manifests.rows(io.BytesIO(data), "m.csv")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "key,ref\nMüller/a b.jpg,007\nc.jpg,\n",
        "Müller/a b.jpg,007\r\n\r\nc.jpg",
        'sep=;\nExport, May\n"Ref";"Key";price\r\n007;Müller/a b.jpg;1,5\r\n;c.jpg;\r\n;;\r\n',
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(text, encoding):
    assert rows(text.encode(encoding)) == [("Müller/a b.jpg", "007"), ("c.jpg", "")]


@pytest.mark.parametrize(
    ("text", "cause"), [("key,sku\na,1", "no column named `ref`"), ("a,1\nb,c,2", "Row 2"), ('key,ref\n"a,1', "Row 2")]
)
def test_an_ambiguous_manifest_is_refused_with_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        rows(text.encode())


@given(st.text("./\\:Ca ", min_size=1, max_size=12), st.sampled_from([zipped, tarred]))
def test_no_entry_s_name_leads_up_or_out(name, pack):
    for entry in archives.entries(io.BytesIO(pack([(f"{name}x", b"1")])), Settings()):
        assert entry.parts
        assert not {"", ".", ".."} & set(entry.parts)
        assert not {"/", "\\"} & set("".join(entry.parts))


@given(st.sampled_from([zipped, tarred]), st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), max_size=4))
def test_a_damaged_archive_gives_entries_or_a_reason(pack, changes):
    data = bytearray(pack([("a.jpg", b"one"), ("b/c.jpg", b"two")]))
    for place, byte in changes:
        data[place % len(data)] = byte
    try:
        outcome = len(list(archives.entries(io.BytesIO(data), Settings()))) <= 2
    except BadImage as error:
        outcome = bool(str(error))
    assert outcome
