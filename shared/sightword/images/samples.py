"""The freely licensed photographs that scikit-image ships, for the demo and for calibration."""

import importlib.metadata
import random
from pathlib import Path

from PIL import Image

NAMES = (
    *("astronaut.png", "brick.png", "camera.png", "chelsea.png", "clock_motion.png", "coffee.png"),
    *("coins.png", "grass.png", "gravel.png", "horse.png", "hubble_deep_field.jpg", "ihc.png"),
    *("motorcycle_left.png", "retina.jpg", "rocket.jpg", "text.png"),
)


def sample_paths() -> list[Path]:
    package = importlib.metadata.distribution("scikit-image")
    return [Path(str(package.locate_file(f"skimage/data/{name}"))) for name in NAMES]


def varied_samples(count: int, seed: int) -> list[Image.Image]:
    """Random crops. Every third lies on a flat background, which gives the most extreme activations."""
    chance = random.Random(seed)
    paths = sample_paths()
    pictures = []
    for number in range(count):
        with Image.open(paths[number % len(paths)]) as photo:
            share = chance.uniform(0.4, 1)
            left, top = (chance.uniform(0, 1 - share) * side for side in photo.size)
            picture = photo.convert("RGB").crop((left, top, left + share * photo.width, top + share * photo.height))
        if number % 3 == 0:
            colour = ("black", "white", f"#{chance.randrange(2**24):06x}")[number // 3 % 3]
            side = chance.randrange(80, 180)
            card = Image.new("RGB", (224, 224), colour)
            card.paste(picture.resize((side, side)), (112 - side // 2, 112 - side // 2))
            picture = card
        pictures.append(picture)
    return pictures
