"""Images a second: the whole `sightword ingest` command against each baseline at its best, in turns."""

import json
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks import baseline, harness
from sightword.machine import usable_cores
from sightword.models.encoders import Encoders
from sightword.settings import Settings

# For our profile, the photos and how many, which take about 30 s: the baselines' models, and whether they decode small.
CONTESTS = {
    ("standard", "corel5k/train", 1000): [("same model", False)],
    ("standard", "camera", 700): [("same model", False), ("same model", True)],
    ("fast", "corel5k/train", 2000): [("ViT-B/32", True)],
}


def best_layout(model: Path, paths: list[Path], reduced: bool) -> dict[str, int]:
    cores, rates = usable_cores(), []
    for processes in (count for count in (1, 2, 4, 8, 16, 32, 64) if count <= cores):
        for batch in (1, 4, 16):
            layout = {"batch": batch, "processes": processes, "threads": cores // processes}
            rates.append((baseline.rate(model, paths[: 16 * cores], reduced, **layout), layout))
    return max(rates, key=lambda each: each[0])[1]


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--rounds", type=int, default=3)
    options = arguments.parse_args()
    with harness.workspace(options.keep) as kept, tempfile.TemporaryDirectory() as temporary:
        scratch, models = Path(temporary), {"same model": kept / "same.onnx", "ViT-B/32": kept / "b32.onnx"}
        for model, weights in zip(models.values(), (Encoders(Settings()).checkpoint().folder, None), strict=True):
            if not model.exists():
                baseline.export(weights, model)
        for number, ((profile, photos, count), rivals) in enumerate(CONTESTS.items()):
            os.environ["SIGHTWORD_ENCODER"] = profile
            folder = harness.copies(sorted((options.data / photos).iterdir()), count, scratch / str(number))
            paths = sorted(folder.iterdir())[: count // 6]  # a baseline's start-up is not counted
            harness.sightword(scratch / f"{number}-warm", "ingest", paths[0])  # which builds the graphs
            layouts = {rival: best_layout(models[rival[0]], paths, rival[1]) for rival in rivals}
            ours, theirs = [], {rival: [] for rival in rivals}
            for turn in range(options.rounds):
                for (name, reduced), layout in layouts.items():
                    theirs[name, reduced].append(baseline.rate(models[name], paths, reduced, **layout))
                run = harness.sightword(scratch / f"{number}-{turn}", "ingest", folder, "--json")
                ours.append(json.loads(run.output)["done"] / run.seconds)
            print(
                f"{profile}, {count} of {photos}: {(own := statistics.median(ours)):.1f}/s", *(f"{e:.1f}" for e in ours)
            )
            for (name, reduced), rates in theirs.items():
                rival = f"{name}, {'reduced' if reduced else 'whole'} decoding, {layouts[name, reduced]}"
                print(f"  {rival}: {statistics.median(rates):.1f}/s, {own / statistics.median(rates):.2f}x", flush=True)


if __name__ == "__main__":
    main()
