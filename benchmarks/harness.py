"""What the benchmarks share: the data sets' layout, and running the real command."""

import argparse
import csv
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from sightword.images.decoding import decode
from sightword.machine import usable_cores
from sightword.settings import Settings
from sightword.vision.arrays import Pixels
from sightword.vision.encoders.runtime import processor

COMMAND = Path(sys.executable).with_name("sightword")
_SETTINGS = Settings()


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder of data sets that docs/figures.md describes")
    arguments.add_argument("--keep", type=Path, help="a folder for libraries that a later run can use again")
    print(f"{processor()[0]}, {usable_cores()} cores", flush=True)
    return arguments


@contextmanager
def workspace(keep: Path | None) -> Iterator[Path]:
    """`keep`, so that a later run finds its libraries made, or else a temporary folder."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        yield folder.resolve()


def corel(data: Path, split: str) -> dict[Path, list[str]]:
    """Each photo's words."""
    with (data / "corel5k" / f"{split}.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    return {(data / "corel5k" / row["path"]).resolve(): list(filter(None, row["tags"].split(";"))) for row in rows}


def pixels(path: Path) -> Pixels:
    with path.open("rb") as file:
        return np.asarray(decode(file, path.name, _SETTINGS).picture)


def mixed_photos(data: Path, each: int) -> list[Path]:
    """A seeded draw from every labelled set."""
    patterns = ("corel5k/train/*", "msrc21/*/images/*", "caltech101/*/*/*", "coil20/*/*/*", "ukbench/*.jpg")
    return [path for pattern in patterns for path in random.Random(0).sample(sorted(data.glob(pattern)), each)]


def all_photos(data: Path) -> list[Path]:
    patterns = ("corel5k/t*/*", "msrc21/*/images/*", "caltech101/*/*/*", "coil20/*/*/*", "ukbench/*.jpg")
    return [path.resolve() for pattern in patterns for path in sorted(data.glob(pattern))]


def milliseconds(call: Callable[[Any], object], inputs: Iterable[Any]) -> np.ndarray:
    times = []
    for each in inputs:
        start = time.perf_counter()
        call(each)
        times.append(1000 * (time.perf_counter() - start))
    return np.array(times)


def copies(photos: Iterable[Path], count: int, folder: Path) -> Path:
    """A folder of `count` files with distinct bytes. If there are too few photos, repeats get a suffix of bytes."""
    photos = list(photos)
    folder.mkdir(parents=True)
    for number in range(count):
        target = folder / f"{number:06}.jpg"
        shutil.copyfile(photos[number % len(photos)], target)
        if number >= len(photos):
            with target.open("ab") as file:
                file.write(str(number).encode())
    return folder


@dataclass(frozen=True)
class Run:
    seconds: float
    output: str
    peak_bytes: int


def sightword(home: Path, *arguments: object, watch_memory: bool = False) -> Run:
    """Run the command as a user does. Memory is the sum of resident sizes over its processes, sampled."""
    start = time.perf_counter()
    command = [COMMAND, *map(str, arguments)]
    environment = os.environ | {"SIGHTWORD_HOME": str(home)}
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        peak = 0
        while True:
            try:
                output, errors = process.communicate(timeout=0.1 if watch_memory else None)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, resident(process))
    if process.returncode:
        raise SystemExit(f"{command} failed: {errors}")
    return Run(time.perf_counter() - start, output, peak)


def private_bytes(process: psutil.Process) -> int:
    """Without mapped files, which the system drops and reads again as it likes."""
    return (memory := process.memory_info()).rss - memory.shared


def resident(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.Error:  # one has just ended
        return 0
