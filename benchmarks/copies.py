"""Search by example on UKBench, and `--copies` for turned, scaled and re-saved quarters of its pictures."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import harness
from sightword_services import open_library


def quarter(path: Path, random: np.random.Generator, folder: Path) -> tuple[Path, np.ndarray]:
    """From anywhere in it, at any angle, at 0.6 to 1.4 times the size, and quality 70. Also where its middle was."""
    with Image.open(path) as photo:
        size = np.array(photo.size) // 2
        start = random.integers(size)
        part = photo.convert("RGB").crop((*start, *(start + size)))
    part = part.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)
    part = part.resize((np.array(part.size) * random.uniform(0.6, 1.4)).astype(int).tolist())
    part.save(target := folder / f"{random.integers(10**9)}.jpg", quality=70)
    return target, start + size / 2


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    data, random = options.data.resolve(), np.random.default_rng(0)
    ukbench = sorted(data.glob("ukbench/*.jpg"))
    with harness.workspace(options.keep) as folder, tempfile.TemporaryDirectory() as scratch:
        home = folder / "copies"
        harness.sightword(home, "ingest", data / "ukbench", data / "corel5k/train", data / "corel5k/test")
        for command in (["train", "vocabulary", "--name", "copies"], ["models", "activate", "copies"]):
            run = harness.sightword(home, *command, watch_memory=True)
            print(f"{' '.join(command[:2])}: {run.seconds:.0f} s, {run.peak_bytes / 1e9:.1f} GB", flush=True)

        with open_library(home) as client:
            tops = [client.search(image=client.show(path).id, limit=4) for path in ukbench]
            views = [{str(path) for path in ukbench[n // 4 * 4 :][:4]} for n in range(len(ukbench))]
            same = np.mean([sum(hit.path in own for hit in hits) for hits, own in zip(tops, views, strict=True)])
            print(f"By example, views of the same object in the top 4: {same:.3f}")

            queries, found = [quarter(path, random, Path(scratch)) for path in ukbench], []
            times = harness.milliseconds(
                lambda query: found.append(client.search(image=query[0], copies=True)), queries
            )
            errors = [
                np.linalg.norm(np.mean(hits[0].corners, axis=0) - middle)
                for hits, (_, middle), path in zip(found, queries, ukbench, strict=True)
                if hits and hits[0].path == str(path)
            ]
            print(f"Source first: {len(errors) / len(ukbench):.1%}; nothing found: {found.count([])} of {len(found)}")
            print(f"Its place is off by {np.median(errors):.1f} pixels, at most {max(errors):.1f}")
            print(f"A query takes {np.median(times):.0f} ms")

            strangers = sorted([*data.glob("caltech101/test/*/*"), *data.glob("msrc21/test/images/*")])
            cut = [quarter(path, random, Path(scratch))[0] for path in strangers[::2]]
            for name, paths in (("whole", strangers[1::2]), ("cut in the same way", cut)):
                wrong = [(path, hits[0].path) for path in paths if (hits := client.search(image=path, copies=True))]
                print(f"Unrelated, {name}: {1 - len(wrong) / len(paths):.1%} of {len(paths)} find nothing", *wrong)


if __name__ == "__main__":
    main()
