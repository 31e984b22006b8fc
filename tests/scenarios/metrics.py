"""Scrapes a cluster with a real Prometheus, by the files of examples/production/prometheus."""

import json
import subprocess
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import yaml

from tests import lab
from tests.integration.images.support.servers import free_port

from .cluster import get, kubectl

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/production/prometheus"
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_SECONDS = 90


def scraped_targets(host="cp1"):
    """Each active target's health by its job and node, such as {("etcd", "cp1"): "up"}. A down one has its error."""
    kubectl("apply", "-f", "-", input=(EXAMPLE / "rbac.yml").read_text(), host=host)
    token = kubectl("create", "token", "prometheus", "--namespace=monitoring", host=host).strip()
    # This is the CA that a pod finds beside its token.
    ca = get("configmap", "kube-root-ca.crt", host=host)["data"]["ca.crt"]
    nodes = len(get("nodes", host=host)["items"])
    lab.tool("prometheus")
    with tempfile.TemporaryDirectory() as folder, lab.inside():
        return scrape(write_config(Path(folder), f"https://{lab.host(host).address}:6443", ca, token), nodes)


def write_config(folder, api_url, ca, token):
    """The example, with a shorter interval and with what a Prometheus in a pod would know by itself."""
    (folder / "ca.crt").write_text(ca)
    (folder / "token").write_text(token)
    config = yaml.safe_load((EXAMPLE / "prometheus.yml").read_text().replace(_ACCOUNT, str(folder)))
    config["global"]["scrape_interval"] = "10s"
    access = {key: config["scrape_configs"][0][key] for key in ("tls_config", "authorization")}
    for job in config["scrape_configs"]:
        job["kubernetes_sd_configs"] = [{**job["kubernetes_sd_configs"][0], "api_server": api_url, **access}]
    (folder / "prometheus.yml").write_text(json.dumps(config))
    return folder / "prometheus.yml"


def scrape(config, nodes):
    """Runs Prometheus until it has found that many Nodes, and has tried each target of each job."""
    jobs = {job["job_name"] for job in json.loads(config.read_text())["scrape_configs"]}
    address, log = f"127.0.0.1:{free_port()}", config.with_name("log")
    flags = {"config.file": config, "storage.tsdb.path": config.with_name("data"), "web.listen-address": address}
    command = [lab.tool("prometheus"), *(f"--{name}={value}" for name, value in flags.items())]
    deadline = time.monotonic() + _SECONDS
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            while True:
                found = _targets(address)
                has_all = {job for job, _ in found} == jobs and len({node for _, node in found}) == nodes
                if has_all and "unknown" not in found.values():
                    return found
                assert process.poll() is None, log.read_text()[-2000:]
                assert time.monotonic() < deadline, (found, log.read_text()[-2000:])
                time.sleep(0.5)
        finally:
            process.kill()


def _targets(address):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://{address}/api/v1/targets", timeout=10) as response:
        return {
            (target["labels"]["job"], target["labels"]["instance"]): target["lastError"] or target["health"]
            for target in json.load(response)["data"]["activeTargets"]
        }
    return {}
