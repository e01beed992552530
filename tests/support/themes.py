"""Drawn pictures of a few themes, which any method can tell apart."""

import numpy as np
from PIL import Image, ImageDraw

from tests.support.pictures import encoded

THEMES = {"red": (200, 40, 40), "green": (40, 170, 60), "blue": (40, 70, 210)}


def themed(theme, seed):
    """Red has upright stripes, green has dots, and blue has level stripes."""
    random = np.random.default_rng([seed, list(THEMES).index(theme)])
    picture = Image.new("RGB", (96, 64), tuple(np.add(THEMES[theme], random.integers(-20, 20, 3))))
    pen = ImageDraw.Draw(picture)
    for x, y in random.integers(0, (96, 64), (20 if theme == "green" else 7, 2)).tolist():
        box = {"red": (x, 0, x + 2, 64), "green": (x, y, x + 5, y + 5), "blue": (0, y, 96, y + 2)}[theme]
        (pen.ellipse if theme == "green" else pen.rectangle)(box, "white")
    return picture


def write(folder, count, first=0):
    """A folder for each theme, and `tags.csv`, where each has its theme and a second word. Returns paths' themes."""
    paths = {folder / theme / f"{seed}.png": theme for theme in THEMES for seed in range(first, first + count)}
    for path, theme in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(themed(theme, int(path.stem)), "PNG"))
    rows = (f"{path.relative_to(folder)},{';'.join(words_of(theme))}" for path, theme in paths.items())
    (folder / "tags.csv").write_text("\n".join(["path,tags", *rows, ""]))
    return paths


def scene(seed, size=(96, 64)):
    """Two themes side by side, and the mask of their places in `THEMES`."""
    left, right = np.random.default_rng(seed).permutation(3)[:2]
    mask = np.where(np.arange(size[0]) < size[0] * (0.35 + seed % 4 / 10), left, right).astype("u1") * np.ones(
        (size[1], 1), "u1"
    )
    layers = np.stack([themed(theme, seed).resize(size) for theme in THEMES])
    return np.take_along_axis(layers, mask[None, ..., None], 0)[0], mask


def write_scenes(folder, seeds):
    """With colour masks and their table. Returns each image's mask."""
    found = {}
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for seed in seeds:
        pixels, found[folder / f"images/{seed}.png"] = scene(seed)
        Image.fromarray(pixels).save(folder / f"images/{seed}.png")
        Image.fromarray(np.uint8(list(THEMES.values()))[scene(seed)[1]]).save(folder / f"masks/{seed}.png")
    rows = (",".join(map(str, (name, *colour))) for name, colour in THEMES.items())
    (folder / "classes.csv").write_text("\n".join(["name,red,green,blue", *rows]))
    return found


def words_of(theme):
    return [theme, "Pattern|dots" if theme == "green" else "Pattern|stripes"]
