"""A gateway and workers, each a process of the installed command, over real servers."""

import json
import os
import secrets
import signal
import subprocess
from contextlib import suppress

import httpx2

from sightword import Client
from sightword.catalog.ledger import ROLES
from tests.support.command import Command
from tests.support.servers import eventually, free_port

HOOK = """
import hashlib, os, time
def hooked(*arguments, digest=hashlib.file_digest):
    id = (result := digest(*arguments)).hexdigest()
    {code}
    return result
hashlib.file_digest = hooked
"""


class Cluster:
    def __init__(self, folder, postgres=None, redis=None, minio=None, **settings):
        """Without servers, the gateway runs an embedded library."""
        self.folder, self.postgres, self.redis, self.minio = folder, postgres, redis, minio
        self.key = secrets.token_hex(16)
        self.bucket = f"test-{secrets.token_hex(4)}"
        self.url = f"http://127.0.0.1:{free_port()}"
        self.processes = {}
        self.settings = {"api_key": self.key, **settings}
        if postgres:
            redis.databases = getattr(redis, "databases", -1) + 1
            self.settings |= {
                "database_url": postgres.new_database(),
                "broker_url": f"redis://127.0.0.1:{redis.port}/{redis.databases}",
                "s3_url": minio.url,
                "s3_access_key": minio.access_key,
                "s3_secret_key": minio.secret_key,
                "s3_bucket": self.bucket,
            }
        self.command = Command(**{f"SIGHTWORD_{name.upper()}": value for name, value in self.settings.items()})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)

    def start(self, name, *options):
        """`name` is "gateway", a role, or a role and a number. No two share a home folder."""
        role = name.rstrip("0123456789")
        arguments = ["serve", "--port", self.url.rpartition(":")[2]] if role == "gateway" else ["worker", role]
        self.command.environment["SIGHTWORD_HOME"] = str(self.folder / name)
        with (self.folder / f"{name}.log").open("a") as log:
            streams = {"stdout": log, "stderr": subprocess.STDOUT, "start_new_session": True}
            self.processes[name] = self.command.start(*arguments, *options, **streams)
        return self.processes[name]

    def on_hashing(self, code):
        """Run `code`, which sees the image's `id`, whenever a process that is started from now on reads one."""
        (self.folder / "sitecustomize.py").write_text(HOOK.format(code=code))
        self.command.environment |= {"PYTHONPATH": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"}

    def start_all(self, roles=ROLES):
        for name in ("gateway", *roles):
            self.start(name)
        self.wait_until_ready(roles)
        return self

    def wait_until_ready(self, roles=()):
        def is_ready():
            for name, process in self.processes.items():
                assert process.poll() is None, self.log_text(name)
            with suppress(httpx2.TransportError):
                slots = self.metrics()
                return all(slots.get(f'sightword_worker_slots{{stage="{role}"}}') for role in roles)

        eventually(is_ready, 120)

    def kill(self, name):
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def client(self, collection="default", key=None):
        return Client(self.url, key or self.key, collection=collection)

    def request(self, method, route, key=None, headers=None, **options):
        headers = ({"Authorization": f"Bearer {key or self.key}"} if key != "" else {}) | (headers or {})
        return httpx2.request(
            method, self.url + route, headers=headers, timeout=60, verify=False, trust_env=False, **options
        )

    def remote_command(self):
        return Command(SIGHTWORD_URL=self.url, SIGHTWORD_API_KEY=self.key, SIGHTWORD_HOME=self.folder / "unused")

    def metrics(self):
        lines = self.request("GET", "/metrics", key="").text.splitlines()
        return {name: float(value) for line in lines if line[0] != "#" for name, value in [line.rsplit(" ", 1)]}

    def log_text(self, name):
        return (self.folder / f"{name}.log").read_text()

    def log(self, name):
        return [json.loads(line) for line in self.log_text(name).splitlines()]
