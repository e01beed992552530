import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightword import words
from sightword.images import xmp
from sightword.images.decoding import decode
from sightword.settings import Settings
from tests.support import files
from tests.support.files import exiftool, packet
from tests.support.pictures import draw, encoded

KINDS = {
    **{
        f"a.{name.lower()}": lambda name=name: encoded(draw(1), name)
        for name in ("JPEG", "PNG", "TIFF", "WEBP", "AVIF")
    },
    "a.heic": lambda: files.heic(draw(1)),
    "deep.tiff": lambda: files.tiff(np.asarray(draw(1)).astype("u2") * 257),
}


def metadata_of(data):
    return decode(io.BytesIO(data), "", Settings()).metadata


@pytest.mark.parametrize("name", KINDS)
def test_what_exiftool_writes_is_read(name, tmp_path):
    (path := tmp_path / name).write_bytes(KINDS[name]())
    has_iptc = name.endswith(("jpeg", "png", "tiff"))
    exiftool(
        *("-XMP:Subject=上海", "-XMP:Subject=Turkey", "-XMP:Subject=Places", "-HierarchicalSubject=Places|Turkey"),
        *("-EXIF:DateTimeOriginal=2003:08:06 18:04:34", "-EXIF:Make=NIKON CORPORATION", "-EXIF:Model=NIKON D1X"),
        *("-IPTC:Keywords=Grüne Straße", "-IPTC:Keywords=old") * has_iptc,
        path,
    )
    found = metadata_of(path.read_bytes())
    assert found.keywords == ["Places|Turkey", "上海", *["Grüne Straße", "old"] * has_iptc]
    assert (found.taken, found.camera) == ("2003-08-06T18:04:34", "NIKON D1X")


@pytest.mark.parametrize("charset", ["Latin", "UTF8"])
def test_iptc_s_mangled_and_cut_copies_are_not_further_tags(charset, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(encoded(draw(1)))
    keywords = ["Příroda", "a very long keyword " * 4 + "indeed"]
    both = [f"-{name}={word}" for word in keywords for name in ("XMP:Subject", "IPTC:Keywords")]
    exiftool("-charset", f"iptc={charset}", *both, "-IPTC:Keywords=Müller", "-XPKeywords=one;two", path)
    assert metadata_of(path.read_bytes()).keywords == [*keywords, "Müller", "one", "two"]


def test_digikam_s_paths_are_read_and_its_slashes_in_names_kept():
    data = packet(
        digiKam_TagsList=["Birds/turkey", "AC/DC", "Music/AC/DC", "_Digikam_Internal_Tags_/Color Label None"],
        lr_hierarchicalSubject=["Music|AC/DC", "darktable|format|nef"],
        dc_subject=["turkey", "AC/DC", "loose", "LOOSE"],
    )
    assert xmp.Packet(data).keywords() == ["Music|AC/DC", "Birds|turkey", "loose"]


def test_a_damaged_packet_and_an_unset_clock_do_not_fail_the_picture():
    cut = packet("<exif:DateTimeOriginal>0000:00:00 00:00:00</exif:DateTimeOriginal>", dc_subject=["kept"])[:-60]
    found = metadata_of(encoded(draw(1), xmp=cut))
    assert (found.keywords, found.taken) == (["kept"], None)


def test_entities_are_refused():
    bomb = b'<!DOCTYPE x [<!ENTITY a "aaaa">]>' + packet(dc_subject=["WORD"]).partition(b"?>")[2].replace(
        b"WORD", b"&a;"
    )
    with pytest.raises(xmp.BadXmp):
        xmp.Packet(bomb)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sidecar_s_encoding_does_not_matter(encoding):
    assert xmp.Packet(packet(dc_subject=["Käthe"]).decode().encode(encoding)).keywords() == ["Käthe"]


def test_words_that_differ_only_in_case_or_form_are_one_and_others_stay_apart():
    same = ["Käthe", "KA\u0308THE", "ｋäｔｈｅ", " käthe\u200b "]
    apart = ["上海", "伤害", "Places|Turkey", "Birds|turkey", "Kathe"]
    assert words.distinct([*same, *apart, "places | turkey"]) == ["Käthe", *apart]


WORDS = st.lists(st.sampled_from(["a", "B", "c d", "a|B", "x|B", "x|y|z", "y", "<&>", "上海"]), unique=True, max_size=4)


@given(WORDS, WORDS, st.lists(st.tuples(WORDS, st.sampled_from(["copied", "predicted"])), max_size=3))
def test_exports_add_their_words_and_withdrawing_them_leaves_what_was_there(flat, paths, rounds):
    data = packet(
        "<xmp:Rating>4</xmp:Rating>", dc_subject=[w for w in flat if "|" not in w], lr_hierarchicalSubject=paths
    )
    original = xmp.Packet(data)
    for wanted, origin in [*rounds, ([], "copied")]:
        (current := xmp.Packet(data)).update(dict.fromkeys(wanted, origin), ())
        current = xmp.Packet(data := current.to_bytes())
        assert set(original.keywords()) <= set(current.keywords())
        assert all(any(words.covers(word, each) for each in current.keywords()) for word in wanted)
        assert not current.marks().keys() & set(original.keywords())
        assert not current.update(dict.fromkeys(wanted, origin), ())
    assert sorted(current.keywords()) == sorted(original.keywords())
    assert set(original.values("dc:subject")) <= set(current.values("dc:subject"))
    assert (current.values("xmp:Rating"), current.marks()) == (["4"], {})
