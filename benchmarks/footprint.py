"""Peak memory of an ingest at 500 and 5,000 photos, and each command's time as a whole process on the larger."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import copies, corel, parser, sightword


def main() -> None:
    data = parser(__doc__).parse_args().data
    photos = [*corel(data, "train"), *corel(data, "test")]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        sightword(scratch / "warm", "models", "fetch")
        for count in (500, 5000):
            folder, home = copies(photos, count, scratch / f"photos-{count}"), scratch / f"home-{count}"
            run = sightword(home, "ingest", folder, watch_memory=True)
            stored = sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / count
            print(
                f"ingest of {count}: {run.seconds:.1f} s, peak {run.peak_bytes / 1e6:.0f} MB, {stored:.0f} B an image"
            )
        example = next(folder.iterdir())
        for arguments in (
            ["--help"],
            ["search", "a tiger in the water"],
            ["search", "--image", example],
            ["search", "--tag", "bird"],
            ["show", example],
            ["tag", example, "--add", "mine"],
            ["predict", "default", example],
            ["export"],
            ["ingest", folder],
        ):
            seconds = statistics.median(sightword(home, *arguments).seconds for _ in range(7))
            print(f"sightword {' '.join(each for each in arguments if isinstance(each, str))}: {seconds:.2f} s")


if __name__ == "__main__":
    main()
