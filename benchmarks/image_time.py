"""Where an image's time goes on one core, and the share of the core's int8 peak that the encoder reaches."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import harness
from sightword.images.decoding import decode, thumbnail
from sightword.images.folders import content_id
from sightword.models.encoders import PROFILES, Encoders
from sightword.settings import Settings
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.encoders.quantization import Product, convolution, matmul
from sightword.vision.encoders.runtime import Session, floats, ops, ov

WIDTH, LAYERS = 768, 12


def each(call: Callable[[Any], object], inputs: list[Any]) -> float:
    call(inputs[0])
    return float(np.median(harness.milliseconds(call, inputs)))


def peak(product: Product, *, is_int8: bool) -> float:
    """Multiply-adds a millisecond, in a chain of bare products whose operands stay in the cache."""
    x = tokens = ops.parameter([1, 1024, WIDTH], np.float32)
    low, high = floats(-128 / 127), floats(1)
    for _ in range(40):
        codes = ops.constant(np.random.default_rng(0).integers(-127, 128, (WIDTH, WIDTH), np.int8))
        weights = ops.multiply(ops.convert(codes, "f32"), floats(np.full((WIDTH, 1), 1 / 2000)))
        x = product(ops.fake_quantize(x, low, high, low, high, 256) if is_int8 else x, weights)
    times = harness.milliseconds(Session(ov.Model([x], [tokens])), [np.ones((1, 1024, WIDTH), np.float32)] * 10)
    return 40 * 1024 * WIDTH**2 / times.min()


def multiply_adds(tokens: int, kept: dict[int, int]) -> int:
    total = 0
    for layer in range(LAYERS):
        total += tokens * (3 * WIDTH**2 + 2 * tokens * WIDTH)
        tokens = kept.get(layer, tokens)
        total += tokens * 9 * WIDTH**2
    return total


def main() -> None:
    data, settings = harness.parser(__doc__).parse_args().data, Settings(cores=1)
    for name, paths in (("Corel5k", list(harness.corel(data, "test"))[:60]), ("camera", [*data.glob("camera/*")] * 5)):
        files = [io.BytesIO(path.read_bytes()) for path in paths]
        pictures = [decode(file, "", settings).picture for file in files]
        steps = {
            "hashing": harness.milliseconds(content_id, files),
            "decoding": harness.milliseconds(lambda file: decode(file, "", settings), files),
            "thumbnail": harness.milliseconds(thumbnail, pictures),
            "resizing": harness.milliseconds(lambda picture: squash(picture, 224), pictures),
        }
        print(f"{name}:", ", ".join(f"{step} {times.mean():.1f} ms" for step, times in steps.items()))
    encoders = Encoders(settings)
    # In fp32 only the convolution keeps to ONEDNN_MAX_CPU_ISA.
    int8, fp32 = max(peak(each, is_int8=True) for each in (matmul, convolution)), peak(convolution, is_int8=False)
    print(f"Peaks, in billions of multiply-adds a second: {int8 / 1e6:.0f} in int8, {fp32 / 1e6:.0f} in fp32")
    for profile, (size, merges) in PROFILES.items():
        encode = encoders.image(profile, bulk=True)
        took = each(encode, [[squash(picture, size) for picture in pictures[:8]]] * 12) / 8
        work = multiply_adds((size // 16) ** 2, dict(merges))
        print(f"{profile}, {encoders.trial().arithmetic}: {took:.1f} ms, ", end="")
        print(f"{work / int8 / took:.0%} of the int8 peak; fp32 at its peak would take {work / fp32:.0f} ms")


if __name__ == "__main__":
    main()
