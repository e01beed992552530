"""An ingest's peak memory at 500 and 5,000 photos, and what an image takes on disk, with a vocabulary too."""

import tempfile
from pathlib import Path

from benchmarks.harness import copies, corel, parser, sightword

PARTS = {"catalog": "catalog.db*", **{name: f"objects/*/{name}/**/*" for name in ("thumbnails", "features", "index")}}


def stored(home: Path, count: int) -> str:
    sizes = {name: sum(p.stat().st_size for p in home.glob(pattern) if p.is_file()) for name, pattern in PARTS.items()}
    return "bytes an image: " + ", ".join(f"{name} {size / count:,.0f}" for name, size in sizes.items())


def main() -> None:
    data = parser(__doc__).parse_args().data
    photos = [*corel(data, "train"), *corel(data, "test")]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        sightword(scratch / "warm", "models", "fetch")
        for count, chosen in ((500, photos), (5000, photos), (200, sorted(data.glob("camera/*")))):
            folder, home = copies(chosen, count, scratch / f"photos-{count}"), scratch / f"home-{count}"
            run = sightword(home, "ingest", folder, watch_memory=True)
            print(f"{count} of {chosen[0].parent}: peak {run.peak_bytes / 1e6:.0f} MB, {stored(home, count)}")
        sightword(home, "train", "vocabulary", "--name", "v")
        sightword(home, "models", "activate", "v")
        folder = copies(sorted(data.glob("camera/*")), 2 * count, scratch / "more")
        run_with = sightword(home, "ingest", folder)
        print(f"With a vocabulary: {stored(home, 2 * count)}")
        print(f"{count} new ones take {run.seconds:.1f} s without it, and {run_with.seconds:.1f} s with it")


if __name__ == "__main__":
    main()
