"""Images a second: the whole `sightword ingest` command against the baseline at its best, in turns."""

import json
import statistics
import tempfile
from pathlib import Path

from benchmarks import baseline
from benchmarks.harness import copies, corel, parser, sightword
from sightword.machine import usable_cores
from sightword.models.encoders import Encoders
from sightword.settings import Settings


def best_layout(model: Path, paths: list[Path]) -> dict[str, int]:
    cores = usable_cores()
    rates = []
    for processes in (count for count in (1, 2, 4, 8, 16, 32, 64) if count <= cores):
        for batch in (1, 4, 16):
            layout = {"batch": batch, "processes": processes, "threads": cores // processes}
            rates.append((baseline.rate(model, paths[: 16 * cores], **layout), layout))
            print(f"  baseline {layout}: {rates[-1][0]:.1f}", flush=True)
    return max(rates, key=lambda each: each[0])[1]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--rounds", type=int, default=3)
    options = arguments.parse_args()
    sets = {"Corel5k": (corel(options.data, "train"), 1000), "camera": (sorted(options.data.glob("camera/*.jpg")), 300)}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        print(sightword(scratch / "warm", "models", "fetch").output, end="")
        baseline.export(Encoders(Settings()).checkpoint().folder, model := scratch / "fp32.onnx")
        for name, (photos, count) in sets.items():
            folder = copies(photos, count, scratch / name)
            paths = sorted(folder.iterdir())
            layout = best_layout(model, paths)
            theirs, ours = [], []
            for turn in range(options.rounds):
                theirs.append(baseline.rate(model, paths, **layout))
                run = sightword(scratch / f"{name}-{turn}", "ingest", folder, "--json")
                job = json.loads(run.output)
                assert job["done"] + job["duplicate"] == count, job
                ours.append(job["done"] / run.seconds)
                print(f"  round {turn + 1}: baseline {theirs[-1]:.1f}, ours {ours[-1]:.1f}", flush=True)
            usual, tuned = statistics.median(theirs), statistics.median(ours)
            print(
                f"{name}, {count} photos: baseline {usual:.1f}/s, ours {tuned:.1f}/s, {tuned / usual:.2f}x", flush=True
            )


if __name__ == "__main__":
    main()
