"""Starting and talking to a local worker process. This module imports quickly, so that one can start early."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# By default glibc raises these after each large block, until every thread that has built a shard keeps 64 MB for good.
_GIVE_BACK = {"MALLOC_MMAP_THRESHOLD_": str(2**22), "MALLOC_TRIM_THRESHOLD_": str(2**23)}


class WorkerProcess:
    def __init__(self, *, trains: bool = False) -> None:
        allocator = {} if trains else _GIVE_BACK  # it would slow a training, whose process ends with it anyway
        # Not multiprocessing: it would fork our threads, or import the caller's script again.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sightword_services.runtime.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=allocator | os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._readers: list[threading.Thread] = []

    def listen(self, on_reply: Callable[[Any], None], log: Path) -> None:
        """`on_reply` is called from a thread with each reply, and with None when the process has ended."""

        def replies() -> None:
            for line in self._process.stdout or ():
                if line.endswith(b"\n"):
                    on_reply(json.loads(line))
            on_reply(None)

        def complaints() -> None:
            for line in self._process.stderr or ():
                with suppress(OSError), log.open("ab") as file:
                    file.write(line)

        self._readers = [threading.Thread(target=read, daemon=True) for read in (replies, complaints)]
        for reader in self._readers:
            reader.start()

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has died, which `listen` reports
            self._process.stdin.write(json.dumps(message, default=str).encode() + b"\n")
            self._process.stdin.flush()

    def give_way(self) -> None:
        """Threads that it starts from now on run at a low priority."""
        with suppress(OSError, AttributeError):
            os.setpriority(os.PRIO_PROCESS, self._process.pid, 10)

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> int:
        """Stop the process if it still runs, and return its exit status."""
        self._process.kill()
        for reader in self._readers:
            reader.join()
        with suppress(OSError), self._process:
            pass
        return self._process.wait()


def die_with_parent() -> None:
    """On Linux, even if this process is stuck in native code."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
