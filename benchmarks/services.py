"""Each Kubernetes container's memory and start-up time, with the real encoder and empty caches."""

import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import harness
from sightword import Client
from sightword.models import weights
from tests.support import deployments, sandbox


def private_bytes(instance: sandbox.Instance) -> int:
    """What a memory limit has to hold: mapped files can be dropped, and pages shared by a fork count once."""
    total = 0
    with suppress(psutil.Error, OSError):
        for process in psutil.Process(instance.process.pid).children(recursive=True):
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
            total += 1024 * int(rollup[rollup.index("Pss_Anon:") + 1])
    return total


def main() -> None:
    data = harness.parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        weights.copy(
            [weights.find(None, each) or weights.download(each) for each in weights.EVERY], folder / "hub", force=False
        )
        secrets = deployments.make_secrets(folder / "env")
        containers = deployments.from_manifests(deployments.rendered("self-contained"), secrets)
        photos = harness.copies(sorted(data.glob("camera/*.jp*g")), 100, folder / "camera")
        small = harness.copies(harness.corel(data, "test"), 400, folder / "small")
        with sandbox.Site(folder, containers, sandbox.install_wheel(folder / "wheel"), folder / "hub") as site:
            peaks: Counter[str] = Counter()
            finished = threading.Event()

            def watch() -> None:
                while not finished.wait(0.2):
                    for name, instance in list(site.instances.items()):
                        peaks[name] = max(peaks[name], private_bytes(instance) if hasattr(instance, "process") else 0)

            threading.Thread(target=watch, daemon=True).start()
            site.start_all()
            with Client(f"http://127.0.0.1:{site.instances['gateway'].address[1]}", secrets["ADMIN_KEY"]) as client:
                start = time.perf_counter()
                client.ingest(small / "000000.jpg")
                print(f"A new features pod's first image: {time.perf_counter() - start:.0f} s")
                client.ingest(photos, small)
                client.search("a beach", image=small / "000000.jpg")
            finished.set()
            for name, instance in site.instances.items():
                print(
                    f"{name:13} {private_bytes(instance) / 1e6:5.0f} MB afterwards, {peaks[name] / 1e6:5.0f} MB at most"
                )


if __name__ == "__main__":
    main()
