"""XMP packets: reading keywords, and changing them while all else stays as it is.

An export marks each word that it adds, in `dc:relation`. That is a standard property, so it also survives the
programs that drop what they do not know.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal
from urllib.parse import quote, unquote

from sightword import words
from sightword.words import LEVEL, fold

MOST_BYTES = 16 * 2**20
NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>""".encode()

Origin = Literal["copied", "predicted"]  # a word of people's that an export added, or a model's

_SUBJECT, _HIERARCHY, _MARKS = "dc:subject", "lr:hierarchicalSubject", "dc:relation"
_SLASHED = ("digiKam:TagsList", "MicrosoftPhoto:LastKeywordXMP")
_MARK = re.compile(r"urn:sightword:(copied|predicted):(.+)")
_INTERNAL = ("darktable|", "_Digikam_Internal_Tags_|")


class BadXmp(Exception):
    """The message is the reason."""


def _qualified(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


class Packet:
    def __init__(self, data: bytes, *, lenient: bool = False) -> None:
        """`lenient` takes what it can from a packet that is damaged."""
        from lxml import etree

        if len(data) > MOST_BYTES:
            raise BadXmp(f"it is too large: the limit is {MOST_BYTES:,} bytes")
        if not data.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<")):  # in UTF-16, a NUL is half a character
            data = data.strip(b"\0 \t\r\n")
        try:
            root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, recover=lenient, huge_tree=True))
        except (etree.LxmlError, ValueError, LookupError) as error:
            raise BadXmp(f"it is not whole XML ({error})" if data else "it is empty") from None
        self._rdf = None if root is None else next(root.iter(_qualified("rdf:RDF")), None)
        if self._rdf is None or root.getroottree().docinfo.doctype:
            raise BadXmp("it is not XMP")
        self._tree = root.getroottree()

    def to_bytes(self) -> bytes:
        from lxml import etree

        return bytes(etree.tostring(self._tree, encoding="utf-8")) + b"\n"

    def _properties(self, name: str) -> list[Any]:
        assert self._rdf is not None
        return [found for description in self._rdf for found in description.iterchildren(_qualified(name))]

    def values(self, name: str) -> list[str]:
        """A property may be a list, an element or an attribute."""
        assert self._rdf is not None
        texts = [description.get(_qualified(name)) for description in self._rdf]
        for found in self._properties(name):
            texts += [entry.text for entry in found.iter(_qualified("rdf:li"))] or [found.text]
        return [text.strip() for text in texts if text and text.strip()]

    def marks(self) -> dict[str, str]:
        """The origin of each word that an export added."""
        matches = filter(None, map(_MARK.fullmatch, self.values(_MARKS)))
        return {word: found[1] for found in matches for word in words.distinct([unquote(found[2])])}

    def keywords(self, flat: Iterable[str] = ()) -> list[str]:
        """Tools repeat the levels of `Places|Turkey` as flat words. Those are left out, also from `flat`."""
        subjects, paths = self.values(_SUBJECT), self.values(_HIERARCHY)
        spelled = {fold(word.replace(LEVEL, "/")) for word in paths} | set(map(fold, subjects))
        for word in (word.removeprefix("_Digikam_root_tag_/") for name in _SLASHED for word in self.values(name)):
            if fold(word) not in spelled:  # else its slash may be part of a name, as in AC/DC
                paths.append(word.replace("/", LEVEL))
        paths = words.distinct(paths)
        levels = {level for path in paths for level in fold(path).split(LEVEL)}
        found = [*paths, *(word for word in words.distinct([*subjects, *flat]) if fold(word) not in levels)]
        return [word for word in words.distinct(found) if not word.startswith(_INTERNAL)]

    def update(self, wanted: Mapping[str, Origin], standing: Iterable[str]) -> bool:
        """Add the `wanted` words, and remove those that an export added and that are no longer `standing`.

        Returns whether anything has changed.
        """
        before, marks = self.to_bytes(), self.marks()
        kept = {fold(word) for word in (*standing, *wanted)}
        present, ours = self.keywords(), {fold(word): word for word in marks}
        withdrawn = {word for word in ours if word not in kept}
        theirs = {fold(word) for word in present} - ours.keys()
        subjects = set(map(fold, self.values(_SUBJECT)))

        # A flat word that was there before its path came, or that another path has as a level, is not ours to remove.
        staying = {level for word in present if fold(word) not in withdrawn for level in fold(word).split(LEVEL)}
        self._remove(_SUBJECT, {words.leaf(word) for word in withdrawn} - staying | withdrawn - staying)
        self._remove(_HIERARCHY, withdrawn)
        for name in _SLASHED:
            self._remove(name, {word.replace(LEVEL, "/") for word in withdrawn})

        added = {word: origin for word, origin in wanted.items() if fold(word) not in theirs}
        # A level of one of their paths is there already; and marked as ours, it could later be taken from them.
        added = {w: o for w, o in added.items() if fold(w) in ours or fold(w) not in subjects or LEVEL in w}
        shadowed = {level for word in added for level in fold(word).split(LEVEL)}
        paths = [*added, *(word for word in present if fold(word) in theirs & shadowed)]
        self._add(_SUBJECT, map(words.leaf, added))
        self._add(_HIERARCHY, paths)
        for name in filter(self._properties, _SLASHED):  # digiKam reads its own list first, where there is one
            self._add(name, (word.replace(LEVEL, "/") for word in added))

        changed = {fold(word) for word, origin in added.items() if marks.get(ours.get(fold(word), "")) != origin}
        self._remove(_MARKS, {fold(_mark(word, marks[word])) for word in marks if fold(word) in withdrawn | changed})
        self._add(_MARKS, (_mark(word, origin) for word, origin in added.items() if fold(word) in changed))
        return self.to_bytes() != before

    def set_owner(self, extension: str) -> None:
        """Say which of a.nef and a.jpg an `a.xmp` describes."""
        self._new_property("photoshop:SidecarForExtension").text = extension.upper()

    def owners(self) -> list[str]:
        return [extension.lower() for extension in self.values("photoshop:SidecarForExtension")]

    def _entries(self, name: str) -> Iterator[Any]:
        return (entry for found in self._properties(name) for entry in list(found.iter(_qualified("rdf:li"))))

    def _remove(self, name: str, folded: set[str]) -> None:
        for entry in self._entries(name):
            if fold((entry.text or "").strip()) in folded:
                entry.getparent().remove(entry)

    def _add(self, name: str, texts: Iterable[str]) -> None:
        from lxml import etree

        there = set(map(fold, self.values(name)))
        if not (new := list({fold(text): text for text in texts if fold(text) not in there}.values())):
            return
        assert self._rdf is not None
        holder = next(iter(self._properties(name)), None)
        holder = self._new_property(name) if holder is None else holder
        listing = next(holder.iterchildren(*map(_qualified, ("rdf:Bag", "rdf:Seq", "rdf:Alt"))), None)
        if listing is None:  # a single value, as an attribute or as text, becomes the list's first
            single = [description.attrib.pop(_qualified(name), "") for description in self._rdf.iterchildren("{*}*")]
            new = [*filter(str.strip, [*single, holder.text or ""]), *new]
            holder.text, listing = None, etree.SubElement(holder, _qualified("rdf:Bag"))
        for text in new:
            entry = etree.SubElement(listing, _qualified("rdf:li"))
            entry.text, entry.tail = text, "\n    "

    def _new_property(self, name: str) -> Any:
        from lxml import etree

        assert self._rdf is not None
        description = self._rdf.find(_qualified("rdf:Description"))
        if description is None:
            description = etree.SubElement(self._rdf, _qualified("rdf:Description"), {_qualified("rdf:about"): ""})
        prefix = name.partition(":")[0]
        made = etree.SubElement(description, _qualified(name), nsmap={prefix: NAMESPACES[prefix]})
        made.tail = "\n   "
        return made


def _mark(word: str, origin: str) -> str:
    return f"urn:sightword:{origin}:{quote(word, safe='')}"
