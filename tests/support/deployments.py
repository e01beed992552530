"""What the Dockerfile, the Compose file and the rendered manifests say that each container is."""

import functools
import json
import re
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.servers import program

ROOT = Path(__file__).parents[2]
OVERLAYS = sorted(path.name for path in (ROOT / "k8s/overlays").iterdir())


@dataclass
class Container:
    name: str
    image: str
    arguments: list
    environment: dict
    volumes: dict  # by mount path: a shared volume's name or None for the container's own, and whether it is writable
    probes: dict = field(default_factory=dict)  # a command, or an address
    user: int | None = None
    runs_once: bool = False
    before: list = field(default_factory=list)
    pause: float = 0  # between leaving its Service and SIGTERM

    @property
    def is_ours(self):
        return self.image.startswith("sightword:")


def tool(name, package):
    """Never the one on PATH, which may be a wrapper that is set up for somebody's cluster."""
    return program(name, package, search_path=False)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **{"cwd": ROOT, **options})
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


def image():
    """The last stage's instructions: for each keyword, its lines."""
    found = {}
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2].splitlines()[1:]:
        keyword, _, rest = line.partition(" ")
        found.setdefault(keyword, []).append(rest)
    return found


def make_secrets(file):
    run("sh", "deploy/secrets.sh", file)
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


def compose_config(env_file, *, check=True):
    command = [tool("docker-compose", "docker-compose"), "--env-file", env_file, "config", "--format", "json"]
    if check:
        return json.loads(run(*command, env={}))
    return subprocess.run(command, cwd=ROOT, env={}, capture_output=True, text=True)


def from_compose(config):
    """In the order that `depends_on` asks for."""
    services, ordered = config["services"], {}

    def add(name):
        service = services[name]
        for earlier in service.get("depends_on", ()):
            add(earlier)
        ordered[name] = Container(
            name,
            service["image"],
            service.get("command") or [],
            service["environment"],
            {each["target"]: (each.get("source"), not each.get("read_only")) for each in service.get("volumes", ())}
            | ({} if service.get("read_only") else {"/tmp": (None, True)}),
            {"health": service["healthcheck"]["test"][1:]} if "healthcheck" in service else {},
            runs_once=service["restart"] == "no",
        )

    for name in services:
        add(name)
    return list(ordered.values())


@functools.cache
def rendered(overlay):
    return list(yaml.safe_load_all(run(tool("kubectl", "kubernetes-client"), "kustomize", f"k8s/overlays/{overlay}")))


def of_kind(documents, *kinds):
    return {each["metadata"]["name"]: each for each in documents if each["kind"] in kinds}


def pods(documents):
    workloads = of_kind(documents, "StatefulSet", "Job", "Deployment")
    return {name: each["spec"]["template"] for name, each in workloads.items()}


def from_manifests(documents, secrets):
    """A reference that leads nowhere raises `KeyError`. `secrets` is the Secret that the operator makes."""
    maps = of_kind(documents, "ConfigMap")

    def container(name, pod, spec):
        environment = {}
        for source in spec.get("envFrom", ()):
            environment |= maps[source["configMapRef"]["name"]]["data"]
        for variable in spec.get("env", ()):
            if "value" in variable:
                environment[variable["name"]] = variable["value"]
            elif not (wanted := variable["valueFrom"]["secretKeyRef"]).get("optional"):
                environment[variable["name"]] = {"sightword": secrets}[wanted["name"]][wanted["key"]]
        ports = {port["name"]: port["containerPort"] for port in spec.get("ports", ())}
        probes = {
            kind: probe["exec"]["command"]
            if "exec" in probe
            else f"http://127.0.0.1:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
            for kind, probe in spec.items()
            if kind.endswith("Probe")
        }
        return Container(
            name,
            spec["image"],
            [re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], each) for each in spec.get("args", ())],
            environment,
            {each["mountPath"]: (None, not each.get("readOnly")) for each in spec.get("volumeMounts", ())},
            probes,
            pod["securityContext"]["runAsUser"],
            runs_once="restartPolicy" in pod or spec in pod.get("initContainers", ()),
            pause=spec.get("lifecycle", {}).get("preStop", {}).get("sleep", {}).get("seconds", 0),
        )

    found = []
    for name, template in pods(documents).items():
        [main] = (pod := template["spec"])["containers"]
        found.append(container(name, pod, main))
        found[-1].before = [container(name, pod, each) for each in pod.get("initContainers", ())]
    return found


def image_environment():
    pairs = (shlex.split(line)[0].split("=", 1) for line in image()["ENV"])
    return {name: value for name, value in pairs if name != "PATH"}
