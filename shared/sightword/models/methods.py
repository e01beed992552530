"""The table of methods, and of the features that they take. Their modules are imported only when used."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from sightword.errors import Conflict, Invalid
from sightword.images.decoding import LEAST_SIDE

if TYPE_CHECKING:
    from sightword.vision.estimator import Estimator


class Extractor(NamedTuple):
    maker: str  # change it with anything that changes the features
    function: str
    side: int = LEAST_SIDE  # to which a picture may be reduced for it

    def __call__(self, pixels: Any) -> Any:
        return pkgutil.resolve_name(f"sightword.vision.features.{self.function}")(pixels)


PIXELS = "pixels/v1"  # the maker for methods that read the picture itself
BLOCKS = Extractor("blocks/v1/4x6/192px", "blocks:describe_blocks")
REGIONS = Extractor("regions/v1/80-superpixels/128px", "regions:describe_regions")
POINTS = Extractor("points/v1/step-8/160px", "local:describe_points")
KEYPOINTS = Extractor("keypoints/v1/1000/0.3MP", "keypoints:describe_keypoints", 480)


class Method(NamedTuple):
    kind: str
    name: str
    source: str
    extractor: Extractor | None = None  # none for the collection's embeddings
    most_examples: int = 1_000_000
    refits: bool = True  # on all the examples, once it is tuned on most of them

    @property
    def estimator(self) -> "type[Estimator]":
        found: type[Estimator] = pkgutil.resolve_name(f"sightword.vision.{self.source}")
        return found

    @property
    def takes(self) -> set[str]:
        """The names of its settings, and of what else it can learn from."""
        return {each.name for each in dataclasses.fields(self.estimator)}

    def maker(self, collection_maker: str) -> str:
        return PIXELS if self.kind == "segmenter" else self.extractor.maker if self.extractor else collection_maker

    def parse(self, settings: Mapping[str, object]) -> dict[str, Any]:
        fields: dict[str, Any] = {each.name: each for each in dataclasses.fields(self.estimator) if not each.metadata}
        parsed = {}
        for name, value in settings.items():
            if name not in fields or name == "seed":
                known = ", ".join(sorted(fields.keys() - {"seed"}))
                raise Invalid(f"The method {self.name} has no setting {name!r}. Its settings are: {known}.")
            try:
                parsed[name] = TypeAdapter(fields[name].type).validate_python(value)
            except ValidationError as error:
                raise Invalid(f"The setting {name}: {error.errors()[0]['msg']}.") from None
        return parsed


METHODS = (  # each kind's default comes first
    Method("tagger", "kernel", "tagging.kernel:KernelTagger"),
    Method("tagger", "wdvrm", "tagging.wdvrm:Wdvrm", BLOCKS, 100_000),
    Method("tagger", "plsa-gmm", "tagging.plsa_gmm:PlsaGmm", REGIONS, 200_000),
    Method("classifier", "linear", "classification.linear:LinearClassifier"),
    Method("classifier", "bow", "classification.bow:BagOfWords", POINTS, 10_000),
    Method("segmenter", "dense", "segmentation.dense:DenseSegmenter", most_examples=2000),
    Method("segmenter", "textonboost", "segmentation.textonboost:TextonBoost", most_examples=1000, refits=False),
    Method("vocabulary", "binary", "retrieval.vocabularies:BinaryVocabulary", KEYPOINTS),
    Method("vocabulary", "kmeans", "retrieval.vocabularies:KMeansVocabulary", KEYPOINTS),
)
TAUGHT = Method("tagger", "taught", "tagging.feedback:TaughtWord")  # made by teaching a word, not by a job
ROLES = {  # that trains and applies each kind
    "tagger": "annotation",
    "classifier": "annotation",
    "segmenter": "segmentation",
    "vocabulary": "indexing",
}


def find(kind: str, name: str | None) -> Method:
    of_kind = [method for method in METHODS if method.kind == kind]
    for method in of_kind:
        if name in (None, method.name):
            return method
    raise Invalid(f"A {kind} has no method {name!r}. Its methods are: {', '.join(each.name for each in of_kind)}.")


def of_model(kind: str, name: str) -> Method:
    return TAUGHT if name == TAUGHT.name else find(kind, name)


def extractor(maker: str) -> Extractor:
    for method in METHODS:
        if method.extractor and method.extractor.maker == maker:
            return method.extractor
    raise Conflict(f"A model needs the features {maker}, which are no longer made. Deactivate it, or train it again.")
