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


def words_of(theme):
    return [theme, "Pattern|dots" if theme == "green" else "Pattern|stripes"]
