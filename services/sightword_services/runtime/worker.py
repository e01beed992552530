"""A local worker process. It reads leases from standard input, and runs each in a thread.

Decoding, hashing and inference all release the GIL, so threads fill the cores with one copy of the weights.
"""

import json
import os
import queue
import signal
import sys
import threading
from typing import Any, TextIO

from sightword_services.runtime.processes import die_with_parent


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the runner decides what Ctrl-C means
    die_with_parent()
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a native library prints must not pass for a reply
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[messages], daemon=True).start()
    _serve(messages, replies)


def _listen(messages: "queue.SimpleQueue[Any]") -> None:
    try:
        for line in sys.stdin:
            messages.put(json.loads(line))
    finally:
        os._exit(0)  # the runner has closed the pipe, or was killed


def _serve(messages: "queue.SimpleQueue[Any]", replies: TextIO) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from sightword.catalog.ledger import Lease
    from sightword.library import Library
    from sightword.settings import Settings
    from sightword_services.runtime.execution import execute

    library = Library(Settings(**messages.get()))
    replying = threading.Lock()

    def run(lease: Lease) -> None:
        setback = execute(library, lease)
        with replying:
            print(json.dumps([lease.batch, setback]), file=replies)

    pool = ThreadPoolExecutor(library.encoders.cores + 2)  # for the runner's extra batch, and one that runs aside
    while True:
        pool.submit(run, Lease(**messages.get()))


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
