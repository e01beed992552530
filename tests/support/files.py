"""Files as cameras and photo tools write them."""

import ctypes
import functools
import io
import json
import os
import struct
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import tifffile

from sightword.images.xmp import NAMESPACES
from tests.support.pictures import encoded
from tests.support.servers import program


def packet(extra="", **lists):
    """XMP, with a list for each argument such as `dc_subject`."""
    bags = "".join(
        f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{escape(each)}</rdf:li>' for each in entries)}</rdf:Bag></{name}>"
        for name, entries in ((name.replace("_", ":"), entries) for name, entries in lists.items())
    )
    spaces = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in NAMESPACES.items())
    body = f'<rdf:RDF {spaces}><rdf:Description rdf:about="">{bags}{extra}</rdf:Description></rdf:RDF>'
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">{body}</x:xmpmeta><?xpacket end="w"?>'.encode()  # noqa: E501


def exiftool(*arguments):
    script = program("exiftool", "exiftool", search_path=False)
    done = subprocess.run([script.with_name("perl"), script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read_back(path, *names):
    """Each of the tags, as a sorted list."""
    [found] = json.loads(exiftool("-json", *(f"-{name}" for name in names), path))
    values = (found.get(name, []) for name in names)
    return [sorted(map(str, value if isinstance(value, list) else [value])) for value in values]


def tiff(array, **options):
    tifffile.imwrite(file := io.BytesIO(), array, **options)
    return file.getvalue()


def raw(preview, orientation=1, magic=None):
    """As a NEF or a DNG is laid out: a tiny first picture, sensor data below it, and JPEGs of two sizes."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, byteorder="<") as writer:
        tags = [(274, "H", 1, orientation), (272, "s", 0, "Model R")]
        writer.write(np.zeros((6, 8, 3), "u1"), subfiletype=1, subifds=1, extratags=tags)
        writer.write(np.zeros((200, 300), "u2"), photometric="cfa")
    lossless = b"\xff\xd8\xff\xc4\0\2\xff\xc3" + struct.pack(">HBHHB", 11, 8, 4000, 6000, 1) + b"\1\x11\0\xff\xda\0\2"
    data = file.getvalue() + lossless + (encoded(preview.resize((16, 12))) + encoded(preview) if preview else b"")
    return magic + data[4:] if magic else data


def heic(picture, orientation=1):
    """Stored as it is, with the boxes that tell a viewer to turn it as that EXIF orientation would."""
    library = _heif_library()
    command = [sys.executable, "-m", __name__, library, *map(str, (*picture.size, orientation))]
    options = {
        "cwd": Path(__file__).parents[2],
        "env": os.environ | {"LD_PRELOAD": str(library.with_name("libstdc++.so.6"))},
    }
    return subprocess.run(command, input=picture.tobytes(), capture_output=True, check=True, **options).stdout


@functools.cache
def _heif_library():
    return program("x265", "libheif", search_path=False).parents[1] / "lib/libheif.so"


def _encode_heic(library, width, height, orientation):
    """In a process of its own, apart from the libheif that decodes."""

    class Status(ctypes.Structure):
        _fields_ = (("code", ctypes.c_int), ("subcode", ctypes.c_int), ("message", ctypes.c_char_p))

    def call(name, *arguments, result=Status):
        function = getattr(ctypes.CDLL(library), f"heif_{name}")
        function.restype = result
        answer = function(*arguments)
        assert result is not Status or not answer.code, answer.message
        return answer

    pointer, hevc, rgb, interleaved = ctypes.c_void_p, 1, 1, 10
    context, options = (pointer(call(f"{each}_alloc", result=pointer)) for each in ("context", "encoding_options"))
    encoder, image, stride = pointer(), pointer(), ctypes.c_int()
    call("context_get_encoder_for_format", context, hevc, ctypes.byref(encoder))
    call("encoder_set_lossy_quality", encoder, 80)
    call("image_create", width, height, rgb, interleaved, ctypes.byref(image))
    call("image_add_plane", image, interleaved, width, height, 8)
    plane = call("image_get_plane", image, interleaved, ctypes.byref(stride), result=pointer)
    for row in range(height):
        ctypes.memmove(plane + row * stride.value, sys.stdin.buffer.read(3 * width), 3 * width)
    ctypes.c_int.from_address(options.value + 20).value = orientation  # heif_encoding_options.image_orientation
    call("context_encode_image", context, image, encoder, options, ctypes.byref(handle := pointer()))
    exif = b"II*\0" + struct.pack("<IHHHIII", 8, 1, 274, 3, 1, orientation, 0)  # phones write both
    call("context_add_exif_metadata", context, handle, exif, len(exif))
    call("context_write_to_file", context, b"/dev/stdout")


if __name__ == "__main__":
    _encode_heic(sys.argv[1], *map(int, sys.argv[2:]))
