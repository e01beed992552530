"""Several arrays in one object, as NumPy files one after another."""

import io
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ALIGNMENT = 64


def pack(arrays: Iterable[NDArray[Any]]) -> bytes:
    file = io.BytesIO()
    for array in arrays:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        np.lib.format.write_array(file, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
    return file.getvalue()


def unpack(data: Any) -> tuple[NDArray[Any], ...]:
    """Views of `data`, which may be a mapped file."""
    arrays, start = [], 0
    while start < len(data):
        header = io.BytesIO(data[start : start + 1024])
        np.lib.format.read_magic(header)
        shape, _, kind = np.lib.format.read_array_header_1_0(header)
        arrays.append(np.frombuffer(data, kind, math.prod(shape), start + header.tell()).reshape(shape))
        start += header.tell() + arrays[-1].nbytes
        start += -start % _ALIGNMENT
    return tuple(arrays)
