"""How many half-size copies at quality 50 are found, and how many different photos are grouped."""

import itertools
import json
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks import harness


def main() -> None:
    data = harness.parser(__doc__).parse_args().data.resolve()
    sets = {"ukbench": sorted(data.glob("ukbench/*.jpg")), "corel5k": list(harness.corel(data, "test"))}
    with tempfile.TemporaryDirectory() as scratch:
        home, copies = Path(scratch, "home"), Path(scratch, "copies")
        copies.mkdir()
        for path in itertools.chain(*sets.values()):
            with Image.open(path) as photo:
                photo.resize((photo.width // 2, photo.height // 2)).save(copies / path.name, "JPEG", quality=50)
        harness.sightword(home, "ingest", data / "ukbench", data / "corel5k/test", copies)
        run = harness.sightword(home, "duplicates", "--json")
    groups = [[Path(each["path"]) for each in json.loads(line)["images"]] for line in run.output.splitlines()]
    pairs = {frozenset(pair) for group in groups for pair in itertools.combinations(group, 2)}
    for name, paths in sets.items():
        found = sum({path, copies / path.name} in pairs for path in paths)
        wrong = sum(pair <= set(paths) for pair in pairs)
        print(
            f"{name}: {found / len(paths):.1%} of {len(paths)} copies found; {wrong} pairs of different photos grouped"
        )
    print(f"{run.seconds:.1f} s")


if __name__ == "__main__":
    main()
