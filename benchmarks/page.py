"""The web page in Chromium, over a synthetic collection whose images have Corel5k's tags and pictures."""

import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks import harness, synthetic
from sightword.catalog import images
from sightword.library import Library
from sightword.naming import thumbnail_key
from sightword.search.index import EmbeddingIndex
from sightword.settings import Settings
from tests.support.browser import chromium
from tests.support.cluster import Cluster

VISITS, SCREENS = 5, 300
UNTIL_DRAWN = """async (selector) => {
    for (;;) {
        const shown = [...document.querySelectorAll(selector)].filter((each) => {
            const { top, bottom } = each.getBoundingClientRect();
            return bottom > 0 && top < innerHeight;
        });
        if (shown.length && shown.every((each) => each.dataset.state === "load")) return performance.now();
        await new Promise(requestAnimationFrame);
    }
}"""
SCROLL = """async (screens) => {
    const counts = [];
    while (scrollY < screens * innerHeight && counts.length < 20 * screens) {
        scrollBy(0, innerHeight);
        await new Promise(requestAnimationFrame);
        counts.push(document.querySelectorAll("*").length);
    }
    return [counts[5], Math.max(...counts), Math.round(scrollY / innerHeight)];
}"""


def build(home: Path, real: Path, labelled: dict[Path, list[str]], count: int) -> None:
    synthetic.fill(home, synthetic.Spread(synthetic.embeddings(real, list(labelled))), count, list(labelled.values()))
    harness.sightword(home, "models", "deactivate", "default")
    shutil.copytree(next(iter(labelled)).parent, pictures := home / "pictures")
    with closing(Library(Settings(home=home))) as library:
        collection = library.ensure_collection("default")
        EmbeddingIndex(library, collection).write(collection.seq, 1)
        with library.catalog.read() as db:
            keys = images.every(db, collection.key)
    for key, picture in zip(keys, itertools.cycle(pictures.iterdir()), strict=False):
        thumbnail = home / "objects" / thumbnail_key(collection.folder, key)
        thumbnail.parent.mkdir(parents=True, exist_ok=True)
        thumbnail.hardlink_to(picture)


def _copy_or_link(source: str, target: str) -> None:
    (os.link if source.endswith(".jpg") else shutil.copy2)(source, target)


def first_screen(browser: Browser, link: str) -> tuple[Page, float]:
    """In a new profile, from the start of the navigation until every picture in the window is there."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(300_000)
    page.goto(link, wait_until="commit")
    return page, page.evaluate(UNTIL_DRAWN, ".tile img") / 1000


def seconds(act: Callable[[], object], wait: Callable[[], object]) -> float:
    start = time.perf_counter()
    act()
    wait()
    return time.perf_counter() - start


def teach(page: Page, address: str) -> None:
    def asked() -> None:
        page.wait_for_selector(".cards li:first-child:focus")
        page.evaluate(UNTIL_DRAWN, ".lesson img")

    first, rounds = seconds(lambda: page.goto(f"{address}#view=teach&word=our+boats&description=boat"), asked), []
    for _ in range(5):
        page.keyboard.type("yn" * 5)
        rounds.append(seconds(lambda: page.keyboard.press("Enter"), asked))
    print(f"Teaching: the first questions in {first:.2f} s, and a round in a median of {np.median(rounds):.2f} s")
    apply = page.get_by_role("button", name="Apply", exact=True)
    estimate = seconds(page.get_by_role("button", name="Apply to the collection").click, apply.wait_for)
    applied = seconds(apply.click, page.get_by_role("link", name="See the images").wait_for)
    print(f"Its estimate takes {estimate:.1f} s, and applying it {applied:.1f} s")


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--count", type=int, default=100_000)
    options = arguments.parse_args()
    with harness.workspace(options.keep) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch:
        if not (home := folder / f"page{options.count}").exists():
            build(home, folder / "real", harness.corel(options.data, "train"), options.count)
        # Teaching changes the library, so each run has a copy.
        shutil.copytree(home, Path(scratch, "gateway"), copy_function=_copy_or_link)
        with Cluster(Path(scratch)) as server, chromium() as browser:
            server.start_all([])
            times = []
            for _ in range(VISITS):
                for earlier in browser.contexts:
                    earlier.close()
                page, taken = first_screen(browser, f"{server.url}/#key={server.key}")
                page.wait_for_selector(".facets li")
                times.append((taken, page.evaluate("performance.now()") / 1000))
            print(f"{options.count:,} images. The first screen, and then the facets:")
            print("  from a new server: {:.2f} s, {:.2f} s".format(*times[0]))
            print("  median of later visits: {:.2f} s, {:.2f} s".format(*np.median(times[1:], axis=0)))
            early, most, screens = page.evaluate(SCROLL, SCREENS)
            print(f"Scrolling through {screens} screens: {early} elements near the start, and at most {most}")
            teach(page, server.url)


if __name__ == "__main__":
    main()
