"""The image encoders' graphs in each arithmetic, and the trial that picks one for this CPU or vouches for a card."""

import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from sightword.errors import Unavailable
from sightword.images.samples import varied_samples
from sightword.models.cache import Cache, keyed
from sightword.models.weights import Checkpoint
from sightword.storage.files import replacing
from sightword.vision.arrays import Floats, unit
from sightword.vision.encoders import quantization, runtime, siglip
from sightword.vision.encoders.preprocessing import squash

if TYPE_CHECKING:
    from sightword.vision.encoders.cuda import Card
    from sightword.vision.encoders.dinov2 import PatchEncoder

RECIPE = 3  # raise this with any change to the graphs, so that cached ones are built again
LEAST_COSINE = 0.985
MEAN_COSINE = 0.995


class Arithmetic(NamedTuple):
    precision: str  # as in SIGHTWORD_PRECISION
    product: quantization.Product | None  # for int8
    floats: str  # for all but the quantised products


ARITHMETICS = {  # the likeliest to win comes first
    "int8 with bf16": Arithmetic("int8", quantization.matmul, "bf16"),
    "int8": Arithmetic("int8", quantization.matmul, "f32"),
    "int8 by convolution": Arithmetic("int8", quantization.convolution, "f32"),  # slower to compile
    "bf16": Arithmetic("bf16", None, "bf16"),
    "fp32": Arithmetic("fp32", None, "f32"),
}
ON_CARD = "fp16 on CUDA"


@dataclass(frozen=True)
class Trial:
    arithmetic: str
    speedup: float
    mean_cosine: float
    least_cosine: float

    @property
    def is_exact(self) -> bool:
        return self.mean_cosine >= MEAN_COSINE and self.least_cosine >= LEAST_COSINE


def winner(trials: list[Trial]) -> Trial | None:
    """The fastest exact one. Timing is noisy, so a later arithmetic must be clearly faster to take over."""
    best = None
    for trial in trials:
        if trial.is_exact and (best is None or trial.speedup > 1.1 * best.speedup):
            best = trial
    return best


class Graphs:
    """One network in each arithmetic."""

    PRECISIONS: tuple[str, ...] = ("int8", "bf16", "fp32")

    def __init__(
        self,
        build: Callable[..., runtime.Graph],
        recipe: tuple[object, ...],
        cache: Cache,
        cores: int,
        card: "Card | None",
    ) -> None:
        self._build = build
        self._recipe = (RECIPE, *recipe)
        self._cache = cache
        self._cores = cores
        self._card = card

    def _inputs(self, picture: Image.Image) -> Sequence[Any]:
        raise NotImplementedError

    def _describer(self, arithmetic: str) -> Callable[[Image.Image], Floats]:
        """Gives unit vectors, shaped (any, d)."""
        raise NotImplementedError

    def _session(self, arithmetic: str, streams: int, shape: list[int] | None = None) -> runtime.Compiled:
        if self._card and arithmetic == ON_CARD:
            return self._card.session(self._translated())
        _, product, floats = ARITHMETICS[arithmetic]
        graph = self._quantized(product) if product else self._build()
        if shape:
            graph.reshape(shape)
        return runtime.Session(graph, floats=floats, threads=self._cores, streams=streams)

    def _translated(self) -> str:
        """The path of the graph in ONNX, in fp16."""
        import onnx

        from sightword.vision.encoders import translation

        def read(path: Path) -> str:
            onnx.checker.check_model(path)
            return str(path)

        def write(scratch: Path) -> None:
            scratch.write_bytes(translation.translate(self._build()).SerializeToString())

        return self._cache.load(f"{keyed('fp16', *self._recipe, translation.OPSET)}.onnx", read, write)

    def statistics(self) -> dict[str, Floats]:
        def compute() -> dict[str, Floats]:
            batches = map(self._inputs, varied_samples(96, seed=0))
            return quantization.calibrate(self._build, batches, self._cores)

        return self._cache.arrays(keyed("activations", *self._recipe), compute)

    def _quantized(self, product: quantization.Product) -> runtime.Graph:
        name = keyed("image", *self._recipe, product.__name__, runtime.ov.__version__)
        weights = self._cache.folder / f"{name}.bin"

        def write(scratch: Path) -> None:
            graph = self._build(quantization.Quantized(self.statistics(), product))
            with replacing(weights, durable=True) as scratch_weights:
                runtime.ov.serialize(graph, scratch, scratch_weights)

        return self._cache.load(f"{name}.xml", lambda layout: runtime.core().read_model(layout, weights), write)

    def choose(self, precision: str) -> Trial:
        """The best arithmetic of that precision on this CPU, measured once and remembered. A card has only one."""
        if self._card:
            return self._vouch_for(self._card)
        precision = precision if precision in self.PRECISIONS else "auto"
        if precision == "fp32":
            return Trial("fp32", 1, 1, 1)
        instructions = os.environ.get("ONEDNN_MAX_CPU_ISA")
        has_bf16 = "BF16" in runtime.processor()[1]
        candidates = [
            name
            for name, arithmetic in ARITHMETICS.items()
            if arithmetic.precision in (self.PRECISIONS if precision == "auto" else [precision])
            and (has_bf16 or arithmetic.floats != "bf16")
        ]
        if best := winner(
            self._trials(candidates, precision, runtime.ov.__version__, runtime.processor(), instructions)
        ):
            return best
        raise Unavailable(f"This CPU does not compute {precision} exactly enough. Unset SIGHTWORD_PRECISION.")

    def _vouch_for(self, card: "Card") -> Trial:
        (trial,) = self._trials([ON_CARD], card)
        if not trial.is_exact:
            raise Unavailable(
                f"In fp16 on {card.name}, the encoder's cosine to fp32 falls to {trial.least_cosine:.4f}, "
                "which would spoil the collection. Unset SIGHTWORD_DEVICE to use the CPU."
            )
        return trial

    def _trials(self, candidates: list[str], *conditions: object) -> list[Trial]:
        return self._cache.load(
            f"{keyed('trials', *self._recipe, *conditions)}.json",
            lambda path: [Trial(**trial) for trial in json.loads(path.read_bytes())],
            lambda path: path.write_text(json.dumps([asdict(trial) for trial in self._try(candidates)])),
        )

    def _try(self, candidates: list[str]) -> list[Trial]:
        pictures = varied_samples(8, seed=1)

        def run(arithmetic: str) -> tuple[Floats, float]:
            encode = self._describer(arithmetic)
            vectors, seconds = [], []
            for picture in pictures:
                start = time.perf_counter()
                vectors.append(encode(picture))
                seconds.append(time.perf_counter() - start)
            return np.stack(vectors), min(seconds)

        reference, reference_seconds = run("fp32")
        trials = []
        for name in candidates:
            try:
                vectors, seconds = (reference, reference_seconds) if name == "fp32" else run(name)
            except RuntimeError:  # the runtime has no kernel for it on this CPU
                continue
            cosines = (vectors * reference).sum(axis=2).mean(axis=1)
            trials.append(Trial(name, reference_seconds / seconds, float(cosines.mean()), float(cosines.min())))
            if trials[-1].is_exact and trials[-1].speedup > 2:
                break  # nothing further down the list does better
        return trials


class ImageGraphs(Graphs):
    def __init__(
        self,
        checkpoint: Checkpoint,
        size: int,
        merges: siglip.Merges,
        cache: Cache,
        cores: int,
        card: "Card | None" = None,
    ) -> None:
        tower = siglip.Tower(checkpoint.tensors, "vision_model", checkpoint.config.get("vision_config", {}))
        build = partial(siglip.image_graph, tower, size, merges)
        super().__init__(build, (checkpoint.fingerprint, size, merges), cache, cores, card)
        self._size = size

    def encoder(self, arithmetic: str, *, batch: int = 1, streams: int = 1) -> siglip.ImageEncoder:
        session = self._session(arithmetic, streams, [batch, self._size, self._size, 3])
        return siglip.ImageEncoder(session, self._size, batch)

    def _inputs(self, picture: Image.Image) -> Sequence[Any]:
        return [squash(picture, self._size)[None]]

    def _describer(self, arithmetic: str) -> Callable[[Image.Image], Floats]:
        encode = self.encoder(arithmetic)
        return lambda picture: encode([squash(picture, self._size)])


class PatchGraphs(Graphs):
    PRECISIONS = ("bf16", "fp32")  # the network is too narrow for int8 to be faster, and it is not exact enough

    def __init__(self, checkpoint: Checkpoint, cache: Cache, cores: int, card: "Card | None" = None) -> None:
        from sightword.vision.encoders import dinov2  # it imports OpenCV

        build = partial(dinov2.patch_graph, checkpoint.tensors, checkpoint.config)
        super().__init__(build, (checkpoint.fingerprint, dinov2.PATCHES), cache, cores, card)
        self._patcher = dinov2.Patcher(checkpoint.tensors)

    def encoder(self, arithmetic: str, *, streams: int = 1) -> "PatchEncoder":
        from sightword.vision.encoders.dinov2 import PatchEncoder

        return PatchEncoder(self._session(arithmetic, streams), self._patcher)

    def _inputs(self, picture: Image.Image) -> Sequence[Any]:
        return self._patcher(np.asarray(picture))

    def _describer(self, arithmetic: str) -> Callable[[Image.Image], Floats]:
        encode = self.encoder(arithmetic)
        return lambda picture: unit(np.concatenate(encode(np.asarray(picture))))
