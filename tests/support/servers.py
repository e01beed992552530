"""Real servers on loopback: the programs on PATH, or else conda-forge's."""

import asyncio
import io
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import minio
import psycopg
import redis
import urllib3
from filelock import FileLock


def program(name, package, *, search_path=True):
    if search_path and (found := shutil.which(name)):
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


class Server:
    """A program on a loopback port, which can be stopped and started again on the same data."""

    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sightword-server-"))
        self.port = free_port()
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = subprocess.Popen(self.command(), **self.options)
        try:
            eventually(self.is_up)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # no clean shutdown: it recovers as after a crash

    def __init__(self, durable=False):
        super().__init__()
        self._programs = program("initdb", "postgresql").parent
        self._url = f"postgresql://sightword@127.0.0.1:{self.port}"
        self._fsync = "on" if durable else "off"
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        settings = ["-D", "data", "-U", "sightword", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([self._programs / "initdb", *settings], check=True, **self.options)

    def command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self._programs / "postgres", "-D", "data", *address, "-c", f"fsync={self._fsync}"]

    def is_up(self):
        try:
            psycopg.connect(f"{self._url}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return f"{self._url}/{name}"


class Redis(Server):
    def command(self):
        return [
            program("redis-server", "redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
            "--databases",
            "99",
        ]

    def call(self, *command):
        with redis.Redis("127.0.0.1", self.port, retry=None) as client:
            return client.execute_command(*command)

    def is_up(self):
        with suppress(redis.ConnectionError):
            return self.call("PING")


class Minio(Server):
    access_key = "sightword"

    def __init__(self, prefix=()):
        super().__init__()
        self._prefix = prefix
        self.url = f"http://127.0.0.1:{self.port}"
        self.secret_key = secrets.token_hex(16)
        quiet = dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
        self.options["env"] = (
            os.environ | quiet | {"MINIO_ROOT_USER": self.access_key, "MINIO_ROOT_PASSWORD": self.secret_key}
        )

    def command(self):
        address = ["--address", f"127.0.0.1:{self.port}", "--certs-dir", "certs"]
        return [*self._prefix, program("minio", "minio-server"), "server", "data", *address]

    def is_up(self):
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.url}/minio/health/cluster", trust_env=False).is_success

    @contextmanager
    def client(self):
        with urllib3.PoolManager() as pool:
            yield minio.Minio(
                f"127.0.0.1:{self.port}", self.access_key, self.secret_key, secure=False, http_client=pool
            )

    def put(self, bucket, objects):
        with self.client() as client:
            if not client.bucket_exists(bucket):
                client.make_bucket(bucket)
            for key, data in objects.items():
                client.put_object(bucket, key, io.BytesIO(data), len(data))

    def contents(self, bucket):
        """Each key's ETag, which is the MD5 of its bytes."""
        with self.client() as client:
            return {found.object_name: found.etag for found in client.list_objects(bucket, recursive=True)}
