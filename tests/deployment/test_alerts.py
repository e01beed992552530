"""The alert rules, in a real Prometheus that watches a real gateway. A minute passes in a fifth of a second."""

import re
import time
from contextlib import suppress

import httpx2
import yaml

from tests.support import servers
from tests.support.cluster import Cluster
from tests.support.deployments import ROOT, tool
from tests.support.pictures import PHOTOS
from tests.support.servers import eventually


class Prometheus(servers.Server):
    def __init__(self, target):
        super().__init__()
        rules = re.sub(
            r"(?<= )(\d+)m\b", lambda found: f"{200 * int(found[1])}ms", (ROOT / "deploy/alerts.yml").read_text()
        )
        (self.folder / "alerts.yml").write_text(rules)
        settings = {
            "global": {"scrape_interval": "300ms", "evaluation_interval": "300ms"},
            "rule_files": ["alerts.yml"],
            "scrape_configs": [{"job_name": "sightword", "static_configs": [{"targets": [target]}]}],
        }
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(settings))

    def command(self):
        return [tool("prometheus", "prometheus"), f"--web.listen-address=127.0.0.1:{self.port}"]

    def query(self, expression):
        time.sleep(0.1)
        with suppress(httpx2.TransportError):
            address = f"http://127.0.0.1:{self.port}/api/v1/query"
            answer = httpx2.get(address, params={"query": expression}, trust_env=False)
            return answer.is_success and answer.json()["data"]["result"]

    def is_up(self):
        return self.query("sightword_catalog_up")

    def firing(self):
        alerts = (each["metric"] for each in self.query("ALERTS{alertstate='firing'}"))
        return {(alert["alertname"].removeprefix("Sightword"), alert.get("stage")) for alert in alerts}


def test_each_alert_fires_for_its_fault_and_clears(postgres, redis, minio, tiny, tmp_path):
    with (
        Cluster(tmp_path, postgres, redis, minio, **tiny) as cluster,
        Prometheus(cluster.start_all(["annotation"]).url.removeprefix("http://")) as prometheus,
        cluster.client() as client,
    ):
        eventually(lambda: prometheus.query("sightword:files:settled_15m") and not prometheus.firing())
        client.upload([("sound.jpg", PHOTOS[0]), *[(f"{n}.jpg", PHOTOS[n][:400]) for n in range(12)]], wait=False)
        eventually(lambda: prometheus.firing() == {("BacklogStalled", None), ("BacklogWithoutWorker", "features")})
        cluster.start("features", "--concurrency", "1")
        eventually(lambda: prometheus.firing() == {("FailureRateHigh", None)})
        eventually(lambda: not prometheus.firing())
        cluster.kill("gateway")
        eventually(lambda: prometheus.firing() == {("Down", None)})
