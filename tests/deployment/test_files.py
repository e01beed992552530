"""The deployment files, as their own tools read them."""

import os
import re
import secrets
import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from sightword.catalog.ledger import ROLES
from sightword.settings import Settings
from sightword_services.runtime.execution import BATCH_SECONDS
from tests.support import deployments, servers
from tests.support.deployments import OVERLAYS, ROOT, of_kind, pods, rendered, run, tool

pytestmark = pytest.mark.xdist_group("deployment files")
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_hadolint_has_nothing_to_say():
    assert run(Path(sys.executable).with_name("hadolint"), "--failure-threshold", "style", "Dockerfile") == ""


def test_the_build_context_holds_all_that_the_dockerfile_copies():
    lines = re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.MULTILINE)
    kept = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    assert {name for line in lines for name in line.split()} == kept
    assert all((ROOT / name).exists() for name in kept)


@pytest.mark.parametrize("extra", ["", "gpu"])
def test_the_image_has_cuda_only_if_asked_and_all_that_it_installs_is_pinned(extra):
    [listing] = re.findall(r"^RUN (python -c .*) > requirements.txt", DOCKERFILE.replace("\\\n", ""), re.MULTILINE)
    wanted = run("sh", "-c", listing, env={"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "EXTRA": extra})
    names = set(re.findall(r"^[\w-]+", wanted, re.MULTILINE))
    assert ("openvino" in names, "onnxruntime-gpu" in names) == (True, extra == "gpu")
    assert names <= set(re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text(), re.MULTILINE))


def test_secrets_are_random_private_and_kept(tmp_path):
    first, other = (deployments.make_secrets(tmp_path / name) for name in ("first", "other"))
    assert not set(first.values()) & set(other.values())
    assert stat.S_IMODE((tmp_path / "first").stat().st_mode) == 0o600
    assert deployments.make_secrets(tmp_path / "first") == first

    kept = [f"{name}={value}" for name, value in first.items() if name != "REDIS_PASSWORD"]
    (tmp_path / "first").write_text("\n".join([*kept, "GATEWAY_PORT=81"]))
    rotated = deployments.make_secrets(tmp_path / "first")
    assert {name for name in rotated if rotated[name] != first.get(name)} == {
        *("REDIS_PASSWORD", "BROKER_URL", "GATEWAY_PORT")
    }


def test_compose_refuses_to_start_without_secrets_and_says_how_to_make_them(tmp_path):
    (tmp_path / "env").touch()
    refusal = deployments.compose_config(tmp_path / "env", check=False)
    assert refusal.returncode
    assert "sh deploy/secrets.sh" in refusal.stderr


def test_compose_publishes_only_the_gateway_and_lets_workers_scale(tmp_path):
    (tmp_path / "env").write_text("OBJECT_STORE_IMAGE=another/store\n")
    deployments.make_secrets(tmp_path / "env")
    services = deployments.compose_config(tmp_path / "env")["services"]
    published = {
        name: [port["host_ip"] for port in each["ports"]] for name, each in services.items() if "ports" in each
    }
    assert published == {"gateway": ["127.0.0.1"]}
    assert services["minio"]["image"] == "another/store"
    assert all("healthcheck" in each or each["restart"] == "no" for each in services.values())
    for worker in map(services.get, ROLES):
        assert "container_name" not in worker
        assert "SIGHTWORD_API_KEY" not in worker["environment"]
        minutes, seconds = map(int, re.findall(r"\d+", worker["stop_grace_period"]))
        assert 60 * minutes + seconds > BATCH_SECONDS


class Etcd(servers.Server):
    def command(self):
        ours, peers = (f"http://127.0.0.1:{port}" for port in (self.port, servers.free_port()))
        addresses = ["--listen-client-urls", ours, "--advertise-client-urls", ours, "--listen-peer-urls", peers]
        return [tool("etcd", "etcd"), "--unsafe-no-fsync", *addresses]

    def is_up(self):
        return True  # the API server waits for it


class ApiServer(servers.Server):
    def __init__(self, etcd):
        super().__init__()
        self._etcd, self._token = etcd, secrets.token_hex(16)
        (self.folder / "tokens").write_text(f"{self._token},admin,1,system:masters\n")
        run("openssl", "genrsa", "-out", self.folder / "key", "2048")

    def command(self):
        return [
            tool("kube-apiserver", "kubernetes-server"),
            *(f"--etcd-servers=http://127.0.0.1:{self._etcd.port}", f"--secure-port={self.port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *("--cert-dir=certs", "--token-auth-file=tokens", "--service-account-issuer=test"),
            *("--service-account-key-file=key", "--service-account-signing-key-file=key"),
        ]

    def kubectl(self, *arguments, input=None):
        access = [f"--server=https://127.0.0.1:{self.port}", f"--token={self._token}", "--insecure-skip-tls-verify"]
        command = [tool("kubectl", "kubernetes-client"), *access, "--warnings-as-errors", *arguments]
        return subprocess.run(command, input=input, capture_output=True, text=True, env={"HOME": str(self.folder)})

    def is_up(self):
        return self.kubectl("get", "--raw", "/readyz").returncode == 0


@pytest.fixture(scope="module")
def kubernetes():
    with ExitStack() as stack:
        server = stack.enter_context(ApiServer(stack.enter_context(Etcd())))
        for file in (ROOT / "k8s/base/namespace.yaml", Path(__file__).with_name("scaled_objects.yaml")):
            assert server.kubectl("apply", "-f", file).returncode == 0
        servers.eventually(lambda: server.kubectl("get", "scaledobjects").returncode == 0)
        yield server


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_a_real_api_server_admits_the_overlay_as_restricted(kubernetes, overlay):
    applied = kubernetes.kubectl("apply", "-k", ROOT / "k8s/overlays" / overlay, "--dry-run=server")
    assert (applied.returncode, applied.stderr) == (0, "")
    assert len(applied.stdout.splitlines()) == len(rendered(overlay))


def test_the_api_server_would_refuse_a_pod_that_may_run_as_root(kubernetes):
    loosened = yaml.safe_dump_all(rendered("production")).replace("runAsNonRoot: true", "runAsNonRoot: false")
    refusal = kubernetes.kubectl("apply", "-f", "-", "--dry-run=server", input=loosened)
    assert refusal.returncode
    assert "restricted" in refusal.stderr


def selected(documents, selector):
    labels = selector.get("matchLabels", {}).items()
    return {name: pod for name, pod in pods(documents).items() if labels <= pod["metadata"]["labels"].items()}


def service_ports(documents):
    """For each Service and port number, the workload behind it and its container's port."""
    found = {}
    for name, service in of_kind(documents, "Service").items():
        [(workload, pod)] = selected(documents, {"matchLabels": service["spec"]["selector"]}).items()
        named = {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
        for port in service["spec"]["ports"]:
            found[name, port["port"]] = found[name, port["name"]] = (workload, named[port["targetPort"]])
    return found


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_all_that_an_overlay_refers_to_exists(overlay, tmp_path):
    documents, manual = rendered(overlay), (ROOT / "docs/operating.md").read_text()
    made = deployments.make_secrets(tmp_path / "env")
    if overlay == "production":  # the operator's own stores, as the manual has them entered
        made = dict.fromkeys(re.findall(r"^([A-Z_3]+)=", manual, re.MULTILINE), "")
    assert not of_kind(documents, "Secret")
    assert "kubectl -n sightword create secret generic sightword " in manual
    known = {f"SIGHTWORD_{name.upper()}" for name in Settings.model_fields}
    ports = service_ports(documents)

    for container in deployments.from_manifests(documents, made):
        assert {name for name in container.environment if name.startswith("SIGHTWORD_")} <= known
        for host, port in re.findall(r"[@/]([a-z]+):(\d+)(?:/| )", " ".join([*container.environment.values(), ""])):
            assert (host, int(port)) in ports
    for name, workload in of_kind(documents, "Deployment", "StatefulSet", "Job").items():
        pod = workload["spec"]["template"]["spec"]
        volumes = {each["name"] for each in pod.get("volumes", ())}
        volumes |= {claim["metadata"]["name"] for claim in workload["spec"].get("volumeClaimTemplates", ())}
        for container in (*pod.get("initContainers", ()), *pod["containers"]):
            assert {mount["name"] for mount in container.get("volumeMounts", ())} <= volumes, name
            assert container["securityContext"]["readOnlyRootFilesystem"]
            assert {"cpu", "memory"} <= container["resources"]["requests"].keys()
            assert "memory" in container["resources"]["limits"]
    for ingress in of_kind(documents, "Ingress").values():
        assert all(f"create secret tls {each['secretName']} " in manual for each in ingress["spec"]["tls"])
        for path in (path for rule in ingress["spec"]["rules"] for path in rule["http"]["paths"]):
            assert (path["backend"]["service"]["name"], path["backend"]["service"]["port"]["name"]) in ports
            assert not "/metrics".startswith(path["path"]) or path["pathType"] == "Exact"
    for name, budget in of_kind(documents, "PodDisruptionBudget").items():
        assert list(selected(documents, budget["spec"]["selector"])) == [name]
    assert of_kind(documents, "PodDisruptionBudget").keys() == {"gateway", *ROLES}
    for role in ROLES:
        assert pods(documents)[role]["spec"]["terminationGracePeriodSeconds"] > BATCH_SECONDS


def test_network_policies_let_sightword_reach_its_stores_and_nothing_else_in():
    documents = rendered("self-contained")

    def allows(name, kind, peers_key, other, port):
        policies = (each["spec"] for each in of_kind(documents, "NetworkPolicy").values())
        own = [each for each in policies if name in selected(documents, each["podSelector"])]
        assert any(kind.title() in each["policyTypes"] for each in own)
        return any(
            port in [each["port"] for each in rule["ports"]]
            and any("podSelector" in p and other in selected(documents, p["podSelector"]) for p in rule[peers_key])
            for policy in own
            for rule in policy.get(kind, ())
            if peers_key in rule
        )

    reachable = {
        (source, target)
        for target, port in service_ports(documents).values()
        for source in pods(documents)
        if allows(source, "egress", "to", target, port) and allows(target, "ingress", "from", source, port)
    }
    assert reachable == {(s, t) for s in ("gateway", "weights", *ROLES) for t in ("postgres", "redis", "minio")}


def test_the_gpu_overlay_gives_a_card_to_the_two_encoding_workers_and_changes_no_other_pod():
    ours, plain = pods(rendered("gpu")), pods(rendered("self-contained"))
    assert {name for name in ours if ours[name] != plain[name]} == {"features", "segmentation"}
    for role in ("features", "segmentation"):
        [worker] = ours[role]["spec"]["containers"]
        assert (worker["image"], worker["resources"]["limits"]["nvidia.com/gpu"]) == ("sightword-gpu:local", 1)
        assert {"name": "SIGHTWORD_DEVICE", "value": "cuda"} in worker["env"]
        assert worker["args"][:4] == ["worker", role, "--concurrency", worker["resources"]["requests"]["cpu"]]
        assert ours[role]["spec"]["initContainers"] == plain[role]["spec"]["initContainers"]
        assert of_kind(rendered("gpu"), "Deployment")[role]["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


def test_production_runs_the_same_pods_and_scales_each_worker_on_a_metric_that_exists(cluster):
    def specs(overlay):
        ours = {name: pod for name, pod in pods(rendered(overlay)).items() if name in ("gateway", "weights", *ROLES)}
        return re.sub(r"settings-\w+|image: \S+", "", yaml.safe_dump(ours))

    assert specs("production") == specs("self-contained")
    scalers = of_kind(rendered("production"), "ScaledObject")
    assert scalers.keys() == set(ROLES)
    for role, scaler in scalers.items():
        [trigger] = scaler["spec"]["triggers"]
        assert (scaler["spec"]["scaleTargetRef"]["name"], scaler["spec"]["minReplicaCount"]) == (role, 0)
        assert role in trigger["metadata"]["valueLocation"]
        assert trigger["metadata"]["valueLocation"] in cluster.metrics()
        host, port = re.fullmatch(r"http://(\w+)\.sightword\.svc:(\d+)/metrics", trigger["metadata"]["url"]).groups()
        assert service_ports(rendered("production"))[host, int(port)] == ("gateway", 8000)
