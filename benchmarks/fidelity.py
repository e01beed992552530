"""What the tuned arithmetic costs against fp32: in cosine, and in the precision of text search."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.harness import corel, mixed_photos, parser
from sightword.images.decoding import decode
from sightword.models.encoders import Encoders
from sightword.settings import Settings
from sightword.vision.encoders.preprocessing import squash
from sightword_services.embedded import connect


def cosines(name: str, paths: list[Path]) -> None:
    tuned, exact = Encoders(settings := Settings()), Encoders(Settings(precision="fp32"))
    squares = []
    for path in paths:
        with path.open("rb") as file:
            squares.append(squash(decode(file, path.name, settings).picture, 224))
    vectors = tuned.image("standard")(squares)
    found = (vectors * exact.image("standard")(squares)).sum(axis=1)
    order = np.random.default_rng(0).permutation(len(squares))[:100]
    drift = np.abs(tuned.image("standard", bulk=True)([squares[place] for place in order]) - vectors[order]).max()
    print(
        f"{name}, {len(paths)} photos, {tuned.trial('standard').arithmetic}: mean cosine {found.mean():.4f}, "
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


def main() -> None:
    data = parser(__doc__).parse_args().data
    test = corel(data, "test")
    cosines("Corel5k test split", list(test))
    cosines("A mix of all sets", [*mixed_photos(data, 80), *sorted(data.glob("camera/*.jpg")), *awkward(data)])
    for precision in ("auto", "fp32"):
        print(f"Text search, {precision}: mean average precision {mean_average_precision(test, precision):.4f}")


def awkward(data: Path) -> list[Path]:
    return [path for path in sorted(data.glob("formats/*/*")) if path.suffix not in ("", ".xmp")]


if __name__ == "__main__":
    main()
