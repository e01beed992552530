"""Real servers on loopback: the programs on PATH, or else conda-forge's."""

import asyncio
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
from filelock import FileLock


def program(name, package):
    if found := shutil.which(name):
        return Path(found).resolve()
    # Not under the home folder: for root, the server's own user could not read it there.
    store = Path(tempfile.gettempdir(), f"sightword-test-servers-{os.getuid()}")
    store.mkdir(mode=0o755, exist_ok=True)
    assert store.stat().st_uid == os.getuid(), f"{store} belongs to another user"
    prefix = store / package
    with FileLock(store / f"{package}.lock"):
        if not (prefix / "installed").exists():
            asyncio.run(_install(package, prefix))
            (prefix / "installed").touch()
    return prefix / "bin" / name


async def _install(package, prefix):
    import rattler

    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=False)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return value


class Postgres:
    def __init__(self, port):
        self._url = f"postgresql://sightword@127.0.0.1:{port}"
        self._databases = 0

    def is_up(self):
        try:
            psycopg.connect(f"{self._url}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        self._databases += 1
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE test{self._databases}")
        return f"{self._url}/test{self._databases}"


@contextmanager
def postgres():
    programs = program("initdb", "postgresql").parent
    with tempfile.TemporaryDirectory(prefix="sightword-postgres-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        create = [
            programs / "initdb",
            "-D",
            "data",
            "-U",
            "sightword",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run(create, check=True, **options)
        port = free_port()
        serve = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL, **options) as process:
            try:
                server = Postgres(port)
                eventually(server.is_up)
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)
