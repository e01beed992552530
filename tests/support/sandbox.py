"""Running a deployment's containers without an engine.

Each is a process under bubblewrap: not root, with a read-only root, no home, only its own volumes, and the wheel in
place of the source. Host names and ports become loopback's.
"""

import itertools
import json
import os
import re
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil

from sightword.models import weights
from tests.support import deployments, namespaces
from tests.support.deployments import run, tool
from tests.support.servers import eventually, free_port, program

# What the PostgreSQL image's entry point does with its variables.
POSTGRES = """
cd /var/lib/postgresql && echo "$POSTGRES_PASSWORD" > password
initdb -D data -U "$POSTGRES_USER" --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync
echo "CREATE DATABASE $POSTGRES_DB" | postgres --single -D data postgres
exec postgres -D data -h 127.0.0.1 -p 5432 -k '' -c fsync=off
"""


def install_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    options = ["--no-deps", "--no-index", "--disable-pip-version-check", "--target", folder / "site"]
    run(sys.executable, "-m", "pip", "install", *options, *folder.glob("*.whl"))
    return folder / "site"


class Instance:
    def __init__(self, site, name, container):
        self.site, self.name, self.container = site, name, container
        self.ports = site.ports | {"8000": free_port()}
        self.address = ("127.0.0.1", self.ports["8000"])

    def _local(self, text):
        text = re.sub(r"(?<=[@/])(postgres(?=:5432)|redis(?=:6379)|minio(?=:9000))|0\.0\.0\.0", "127.0.0.1", text)
        return re.sub(r"\b(5432|6379|9000|8000)\b", lambda found: str(self.ports[found[0]]), text)

    def volume(self, mount):
        shared, _ = self.container.volumes[mount]
        folder = self.site.folder / (shared or f"{self.name}{mount.replace('/', '-')}")
        folder.mkdir(exist_ok=True)
        return folder

    def _spawn(self, container, command, **options):
        user = container.user or int(deployments.image()["USER"][-1].partition(":")[0])
        (users := self.site.folder / f"passwd-{user}").write_text(f"sightword:x:{user}:{user}::/nonexistent:/bin/sh\n")
        box = [tool("bwrap", "bubblewrap"), "--unshare-user", "--uid", user, "--gid", user, "--dev", "/dev"]
        for mount, (_, is_writable) in container.volumes.items():
            box += ["--bind" if is_writable else "--ro-bind", self.volume(mount), mount]
        for path in ("/usr", "/bin", "/lib", "/lib64", "/etc", "/proc", "/sys", *self.site.visible):
            box += ["--ro-bind-try", path, path]
        box += ["--ro-bind", users, "/etc/passwd", "--remount-ro", "/", "--chdir", "/"]
        environment = self.site.environment | (deployments.image_environment() if container.is_ours else {})
        environment |= {name: self._local(value) for name, value in container.environment.items()}
        return subprocess.Popen([*map(str, box), *map(self._local, command)], env=environment, **options)

    def start(self):
        for container in (*self.container.before, self.container):
            entry = {"postgres": ["sh", "-ec", POSTGRES], "redis": [], "minio": ["minio"]}.get(container.name)
            entry = json.loads(deployments.image()["ENTRYPOINT"][-1]) if container.is_ours else entry
            with (self.site.folder / f"{self.name}.log").open("a") as log:
                streams = {"stdout": log, "stderr": log, "start_new_session": True}
                self.process = self._spawn(container, [*entry, *container.arguments], **streams)
            if container.runs_once:
                assert self.process.wait(300) == 0, self.log()
        return self

    def passes(self, probe):
        if isinstance(probe, str):
            with suppress(httpx2.TransportError):
                return httpx2.get(self._local(probe), trust_env=False).is_success
            return False
        return self._spawn(self.container, probe, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0

    def is_healthy(self):
        assert self.process.poll() is None, self.log()
        return all(map(self.passes, self.container.probes.values()))

    def wait_until_healthy(self):
        eventually(lambda: self.is_healthy() or time.sleep(0.3), 300)
        return self

    def main(self):
        return psutil.Process(self.process.pid).children()[0]

    def stop(self):
        time.sleep(min(self.container.pause, 1))
        self.main().send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def log(self):
        return (self.site.folder / f"{self.name}.log").read_text()


class Site:
    """`hub` stands for the published weights: it is put in the download cache of the one container that fetches."""

    def __init__(self, folder, containers, installed, hub, **settings):
        namespaces.inside("-rm", "")
        self.folder, self.containers, self._hub = folder, {each.name: each for each in containers}, hub
        self.ports = {port: free_port() for port in ("5432", "6379", "9000")}
        self.instances = {}
        servers = [program("initdb", "postgresql"), tool("redis-server", "redis-server"), tool("minio", "minio-server")]
        self.visible = [sys.base_prefix, sys.prefix, installed, hub, *(each.parents[1] for each in servers)]
        programs = [installed / "bin", Path(sys.executable).parent, *(each.parent for each in servers), "/usr/bin"]
        self.environment = {f"SIGHTWORD_{name.upper()}": str(value) for name, value in settings.items()} | {
            "PATH": os.pathsep.join(map(str, programs)),
            "PYTHONPATH": str(installed),
            "HOME": "/nonexistent",
            "HF_HUB_OFFLINE": "1",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for instance in self.instances.values():
            if instance.process.poll() is None:
                os.killpg(instance.process.pid, signal.SIGKILL)
                instance.process.wait()

    def start(self, name):
        """`name` is a container's, with a number for a further replica."""
        instance = self.instances[name] = Instance(self, name, self.containers[name.rstrip("0123456789")])
        if name == "weights":
            home = Path((deployments.image_environment() | instance.container.environment)["HF_HOME"])
            cache = instance.volume(f"/{home.parts[1]}").joinpath(*home.parts[2:], "hub")
            for model in weights.EVERY:
                snapshot = cache / f"models--{model.repository.replace('/', '--')}" / "snapshots" / model.revision
                snapshot.parent.mkdir(parents=True, exist_ok=True)
                if not snapshot.exists():
                    snapshot.symlink_to(self._hub / model.subfolder)
        return instance.start()

    def start_all(self):
        for container in sorted(self.containers.values(), key=lambda each: each.is_ours):
            self.start(container.name)
        for instance in self.instances.values():
            if not instance.container.runs_once:
                instance.wait_until_healthy()
        return self


class Service(socketserver.ThreadingTCPServer):
    """As in Kubernetes: a new connection goes to one of the `endpoints`, and stays with it."""

    daemon_threads = True

    def __init__(self, endpoints):
        super().__init__(("127.0.0.1", 0), None)
        self.endpoints, self._turns = endpoints, itertools.count()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        def pump(source, target):
            with suppress(OSError):
                while data := source.recv(2**16):
                    target.sendall(data)
            with suppress(OSError):
                target.shutdown(socket.SHUT_RDWR)

        endpoints = self.endpoints
        with socket.create_connection(endpoints[next(self._turns) % len(endpoints)].address) as server:
            threading.Thread(target=pump, args=[client, server], daemon=True).start()
            pump(server, client)
