"""The encoders of one process, each loaded when first needed and then shared by its threads."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from sightword.errors import Conflict
from sightword.images.samples import varied_samples
from sightword.machine import usable_cores
from sightword.models import default_tagger, meanings, weights
from sightword.models.cache import Cache, keyed
from sightword.settings import Settings
from sightword.storage.objects import ObjectStore
from sightword.vision.arrays import Floats
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.tagging.zero_shot import ZeroShotTagger

if TYPE_CHECKING:  # these import OpenVINO, which most commands never need
    from sightword.models.graphs import ImageGraphs, PatchGraphs, Trial
    from sightword.vision.encoders.cuda import Card
    from sightword.vision.encoders.dinov2 import PatchEncoder
    from sightword.vision.encoders.siglip import ImageEncoder, Merges, TextEncoder


class Profile(NamedTuple):
    size: int  # of the square that the encoder sees
    merges: "Merges" = ()

    def __str__(self) -> str:
        return f"{self.size}px" + "".join(f"-{tokens}@{layer}" for layer, tokens in self.merges)


PROFILES = {"standard": Profile(224), "fast": Profile(160, ((4, 64), (7, 40)))}
PREPROCESSING = 1  # raise this if decoding changes enough that old and new vectors no longer mix
CARD_BATCH = 16  # a batch of the ledger's. One fixed shape is planned for once, and bounds the card's memory

T = TypeVar("T")


class Encoders:
    def __init__(self, settings: Settings, store: Callable[[], ObjectStore] | None = None) -> None:
        self._store = store if settings.weights_from == "store" and not settings.weights else None
        self._settings = settings
        self._cache = Cache(settings.cache)
        self.cores = settings.cores or usable_cores()
        self._loaded: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def _once(self, key: Hashable, load: Callable[[], T]) -> T:
        with self._locks[key]:
            if key not in self._loaded:
                self._loaded[key] = load()
        loaded: T = self._loaded[key]
        return loaded

    def checkpoint(self, model: weights.Published = weights.SIGLIP) -> weights.Checkpoint:
        return self._once(model, lambda: self.find_checkpoint(model) or weights.download(model))

    def find_checkpoint(self, model: weights.Published = weights.SIGLIP) -> weights.Checkpoint | None:
        """Without asking the hub."""
        return weights.from_store(self._store(), model) if self._store else weights.find(self._settings.weights, model)

    def maker(self, profile: str) -> str:
        """Names all that decides an embedding. The arithmetic is left out: each gives nearly the same vector."""
        return f"siglip2/{self.checkpoint().fingerprint}/{PROFILES[profile]}/v{PREPROCESSING}"

    def require(self, profile: str, maker: str) -> None:
        if maker != self.maker(profile):
            raise Conflict(
                f"The collection's vectors were made by {maker}, and the weights in {self.checkpoint().folder} "
                f"are {self.maker(profile)}. Set SIGHTWORD_WEIGHTS as it was, or use another --collection."
            )

    def card(self) -> "Card | None":
        """The GPU, if one is asked for. This starts CUDA, which a forked child can then no longer use."""
        if self._settings.device == "cpu":
            return None
        from sightword.vision.encoders import cuda

        return self._once("card", cuda.find_card)

    def graphs(self, profile: str) -> "ImageGraphs":
        from sightword.models.graphs import ImageGraphs

        return ImageGraphs(self.checkpoint(), *PROFILES[profile], self._cache, self.cores, self.card())

    def trial(self) -> "Trial":
        """For all profiles. Where tokens merge, the least rounding can change which, and would hide a real fault."""
        return self._once("trial", lambda: self.graphs("standard").choose(self._settings.precision))

    def image(self, profile: str, *, bulk: bool = False) -> "ImageEncoder":
        """In `bulk`, as many threads as there are cores encode side by side; else one image uses them all."""

        def load() -> "ImageEncoder":
            arithmetic = self.trial().arithmetic
            # On a CPU, larger batches gain about 1%.
            batch = CARD_BATCH if self.card() else 4 if PROFILES[profile].merges else 2
            layout = {"batch": batch, "streams": self.cores} if bulk else {}
            return self.graphs(profile).encoder(arithmetic, **layout)

        return self._once(("image", profile, bulk), load)

    def patch_graphs(self) -> "PatchGraphs":
        from sightword.models.graphs import PatchGraphs

        return PatchGraphs(self.checkpoint(weights.DINOV2), self._cache, self.cores, self.card())

    def patches(self) -> "PatchEncoder":
        """As many threads as there are cores encode side by side."""

        def load() -> "PatchEncoder":
            graphs = self.patch_graphs()
            return graphs.encoder(graphs.choose(self._settings.precision).arithmetic, streams=self.cores)

        return self._once("patches", load)

    def patch_maker(self) -> str:
        return f"dinov2/{self.checkpoint(weights.DINOV2).fingerprint}/v1"

    def start_loading(self, profile: str) -> None:
        """Load the bulk encoder while the caller decodes. Any error is met again when it is asked for."""

        def load() -> None:
            with suppress(Exception):
                self.image(profile, bulk=True)

        if ("image", profile, True) not in self._locks:
            threading.Thread(target=load, daemon=True).start()

    def text(self, *, bulk: bool = False) -> "TextEncoder":
        """In `bulk` it is twice as fast where the CPU has bf16, and takes a second or two longer to load."""

        def load() -> "TextEncoder":
            from sightword.vision.encoders.runtime import processor
            from sightword.vision.encoders.siglip import TextEncoder, Tower

            checkpoint = self.checkpoint()
            tower = Tower(checkpoint.tensors, "text_model", checkpoint.config.get("text_config", {}))
            is_short = bulk and self._settings.precision != "fp32" and "BF16" in processor()[1]
            return TextEncoder(tower, checkpoint.tokenizer, self.cores, "bf16" if is_short else "f32")

        return self._once(("text", bulk), load)

    def meanings(self, words: Sequence[str], progress: Callable[[float], object] = float) -> Floats:
        """For each word, a text vector whose product with an image's is a logit."""
        known = self._once("meanings", lambda: meanings.Meanings(self.checkpoint(), self._cache))
        return self.tagger().lexicon.centre(known.vectors(words, lambda bulk: self.text(bulk=bulk), progress))

    def strangers(self, profile: str) -> Floats:
        """Embeddings of the sample photographs: what other pictures look like, where a library has none."""

        def compute() -> dict[str, Floats]:
            squares = [squash(picture, PROFILES[profile].size) for picture in varied_samples(64, seed=2)]
            return {"vectors": self.image(profile)(squares)}

        return self._cache.arrays(keyed("strangers", self.maker(profile)), compute)["vectors"]

    def tagger(self) -> ZeroShotTagger:
        return self._once("tagger", lambda: default_tagger.load(self.checkpoint(), self._cache, self.text))
