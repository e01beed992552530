"""The memory of one `ingest` over twenty minutes."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import harness


def private_megabytes(process: psutil.Process, *, after: float) -> float:
    time.sleep(after)
    return sum(map(harness.private_bytes, (process, *process.children(recursive=True)))) / 1e6


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--minutes", type=int, default=20)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = harness.copies(
            harness.mixed_photos(options.data, 200), 4500 * options.minutes, Path(scratch, "photos")
        )
        environment = os.environ | {"SIGHTWORD_HOME": str(home := Path(scratch, "home"))}
        with psutil.Popen([harness.COMMAND, "ingest", folder], env=environment, stderr=subprocess.DEVNULL) as process:
            for minute in range(1, options.minutes + 1):
                sizes = [private_megabytes(process, after=0.25) for _ in range(240)]
                if process.poll() is not None:
                    break
                done = len(list(home.glob("objects/*/thumbnails/*/*")))
                memory = f"median {statistics.median(sizes):.0f} MB, peak {max(sizes):.0f}"
                print(f"minute {minute}: {done:,} images; private memory: {memory}", flush=True)
            process.terminate()


if __name__ == "__main__":
    main()
