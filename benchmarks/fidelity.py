"""What the tuned arithmetic costs against fp32: in cosine, text search and tagging. And each profile's accuracy."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import corel, mixed_photos, parser, pixels
from sightword.images.decoding import decode
from sightword.models.default_tagger import phrase_vectors
from sightword.models.encoders import PROFILES, Encoders
from sightword.settings import Settings
from sightword.vision.encoders.preprocessing import squash
from sightword_services.embedded import connect


def cosines(name: str, paths: list[Path], profile: str = "standard") -> None:
    tuned, exact = Encoders(settings := Settings()), Encoders(Settings(precision="fp32"))
    squares = []
    for path in paths:
        with path.open("rb") as file:
            squares.append(squash(decode(file, path.name, settings).picture, PROFILES[profile].size))
    vectors = tuned.image(profile)(squares)
    found = (vectors * exact.image(profile)(squares)).sum(axis=1)
    order = np.random.default_rng(0).permutation(len(squares))[:100]
    drift = np.abs(tuned.image(profile, bulk=True)([squares[place] for place in order]) - vectors[order]).max()
    print(
        f"{name}, {len(paths)} photos, {tuned.trial().arithmetic}: mean cosine {found.mean():.4f}, "
        f"least {found.min():.4f}; in other batches no number differs by more than {drift:.1e}",
        flush=True,
    )


def mean_average_precision(words: dict[Path, list[str]], precision: str) -> float:
    queries = [word for word, _ in Counter(word for each in words.values() for word in each).most_common(50)]
    precisions = []
    with tempfile.TemporaryDirectory() as home, connect(Settings(home=home, precision=precision)) as client:
        client.ingest(*words)
        for query in queries:
            hits = client.search(query, cutoff=False, limit=len(words))
            ranks = 1 + np.flatnonzero([query in words[Path(path)] for hit in hits for path in hit.paths])
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return float(np.mean(precisions))


def trained_f1(data: Path, precision: str) -> float:
    with tempfile.TemporaryDirectory() as home, connect(Settings(home=home, precision=precision)) as client:
        client.train("tagger", data / "corel5k/train.csv", name="m")
        return client.report(client.evaluate("m", data / "corel5k/test.csv")).at_five.f1


def zero_shot_accuracy(data: Path, profile: str) -> float:
    """Of all Caltech-101's images here, with each class's name as a search would encode it."""
    encoders, paths = Encoders(Settings()), sorted(data.glob("caltech101/*/*/*"))
    names, true = np.unique([path.parent.name.replace("_", " ").lower() for path in paths], return_inverse=True)
    encode = encoders.image(profile)
    vectors = encode([squash(Image.fromarray(pixels(path)), encode.size) for path in paths])
    return float(np.mean((vectors @ phrase_vectors(encoders.text(), names).T).argmax(axis=1) == true))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["cosines", "text", "f1", "zero-shot"], nargs="+")
    options = arguments.parse_args()
    data, parts = options.data, options.only or ["cosines", "text", "f1", "zero-shot"]
    test = corel(data, "test")
    if "cosines" in parts:
        cosines("Corel5k test split", list(test))
        cosines("Corel5k test split, fast", list(test), "fast")
        cosines("A mix of all sets", [*mixed_photos(data, 80), *sorted(data.glob("camera/*.jpg")), *awkward(data)])
    for precision in ("auto", "fp32") if "text" in parts else ():
        print(f"Text search, {precision}: mean average precision {mean_average_precision(test, precision):.4f}")
    for precision in ("auto", "fp32") if "f1" in parts else ():
        print(f"Corel5k, {precision}: F1 {trained_f1(data, precision):.4f}", flush=True)
    for profile in ("standard", "fast") if "zero-shot" in parts else ():
        print(f"Caltech-101 with no training, {profile}: {zero_shot_accuracy(data, profile):.1%}", flush=True)


def awkward(data: Path) -> list[Path]:
    return [path for path in sorted(data.glob("formats/*/*")) if path.suffix not in ("", ".xmp")]


if __name__ == "__main__":
    main()
