"""On a card: fidelity, and the whole `sightword ingest` against `transformers` in fp16 with a DataLoader.

This has never been run on a card. `--device cpu` rehearses it without one.
"""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader
from transformers import SiglipVisionModel

from benchmarks.harness import copies, corel, mixed_photos, parser, pixels, sightword
from sightword.machine import usable_cores
from sightword.models.encoders import Encoders
from sightword.settings import Settings
from sightword.vision.arrays import unit
from sightword.vision.encoders.preprocessing import squash


def fidelity(paths: list[Path]) -> None:
    ours, exact = Encoders(Settings()), Encoders(Settings(device="cpu", precision="fp32"))
    photos = list(map(pixels, paths))
    squares = [squash(Image.fromarray(photo), 224) for photo in photos]
    vectors = [each.image("standard", bulk=True)(squares) for each in (ours, exact)]
    patches = [np.stack([unit(np.concatenate(each.patches()(p))) for p in photos[::10]]) for each in (ours, exact)]
    for name, (found, expected) in {"SigLIP 2": vectors, "DINOv2, each patch": patches}.items():
        cosines = (found * expected).sum(axis=-1)
        print(f"{name}, {len(found)} photos: mean cosine {cosines.mean():.5f}, least {cosines.min():.5f}", flush=True)


def _load(paths: list[Path]) -> torch.Tensor:
    pictures = [Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR) for path in paths]
    return torch.from_numpy(np.stack(pictures))


@torch.inference_mode()
def baseline_rate(tower: SiglipVisionModel, paths: list[Path], batch: int) -> float:
    """Images a second, with the model loaded. It only embeds, and scales its pixels on the card."""
    loader = DataLoader(
        paths, batch, num_workers=usable_cores(), collate_fn=_load, pin_memory=tower.device.type != "cpu"
    )
    start, vectors = time.perf_counter(), []
    for squares in loader:
        scaled = squares.to(tower.device, non_blocking=True).permute(0, 3, 1, 2).half() / 127.5 - 1
        vectors.append(tower(pixel_values=scaled).pooler_output)
    return len(torch.cat(vectors).cpu()) / (time.perf_counter() - start)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    arguments.add_argument("--photos", type=int, default=20_000, help="from Corel5k, and a tenth as many from cameras")
    arguments.add_argument("--rounds", type=int, default=3)
    options = arguments.parse_args()
    os.environ["SIGHTWORD_DEVICE"] = options.device
    encoders = Encoders(Settings())
    print(encoders.card() or "No card: these figures mean nothing.")
    fidelity(mixed_photos(options.data, min(80, options.photos // 5)))

    tower = SiglipVisionModel.from_pretrained(encoders.checkpoint().folder).to(options.device, torch.float16).eval()
    sets = {"Corel5k": (corel(options.data, "train"), 1), "camera": (sorted(options.data.glob("camera/*.jpg")), 10)}
    for name, (photos, share) in sets.items():
        with tempfile.TemporaryDirectory() as temporary:
            scratch, count = Path(temporary), options.photos // share
            folder = copies(photos, count, scratch / "photos")
            paths = sorted(folder.iterdir())
            baseline_rate(tower, paths[:256], 64)  # loads its kernels
            batch = max((16, 64, 256), key=lambda size: baseline_rate(tower, paths[: count // 4 + 1], size))
            theirs, ours = [], []
            for turn in range(options.rounds):
                theirs.append(baseline_rate(tower, paths, batch))
                run = sightword(scratch / f"library-{turn}", "ingest", folder, "--json")
                job = json.loads(run.output)
                assert job["done"] + job["duplicate"] == count, job
                ours.append(job["done"] / run.seconds)
            usual, tuned = statistics.median(theirs), statistics.median(ours)
            print(f"{name}, {count} photos: baseline {usual:.1f}/s at batch {batch}, ours {tuned:.1f}/s", end=", ")
            print(f"{tuned / usual:.2f}x", flush=True)


if __name__ == "__main__":
    main()
