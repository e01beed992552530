"""Merging a layer's tokens into fewer, so that the layers after it have less to do.

The tokens that stay are the peaks of attention, as in density-peak clustering (Rodriguez and Laio 2014): much attended
to, and unlike any token that is attended to more. Each of the others joins the peaks that it is most like. A merged
token counts in attention for as many patches as it stands for (Bolya et al. 2023).
"""

import numpy as np

from sightword.vision.encoders.runtime import Node, floats, integers, ops

SHARPNESS = 30  # of the softmax over cosines that shares a token among the peaks


def merger(directions: Node, attention: Node, sizes: Node | None, count: int) -> tuple[Node, Node]:
    """The means that make `count` tokens, shaped (batch, count, tokens), and the new tokens' sizes.

    `directions` are unit vectors, shaped (batch, tokens, width). `attention` is shaped (batch, heads, tokens, tokens),
    and sizes (batch, 1, tokens).
    """
    row, column = integers(0, 1, -1), integers(0, -1, 1)
    cosines = ops.matmul(directions, directions, False, True)
    notice = ops.reduce_mean(attention, integers(1, 2), False)
    is_higher = ops.greater(ops.reshape(notice, row, True), ops.reshape(notice, column, True))
    nearest = ops.reduce_max(ops.select(is_higher, cosines, floats(-1)), integers(2), False)
    prominence = ops.multiply(ops.subtract(floats(1), nearest), notice)
    peaks = ops.topk(prominence, np.int64(count), 1, "max", "none", "i64").output(1)
    likeness = ops.gather_nd(cosines, ops.reshape(peaks, column, True), 1)
    shares = ops.softmax(ops.multiply(likeness, floats(SHARPNESS)), 1)
    shares = shares if sizes is None else ops.multiply(shares, sizes)
    totals = ops.reduce_sum(shares, integers(2), True)
    return ops.divide(shares, totals), ops.reshape(totals, row, True)
