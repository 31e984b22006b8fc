"""What scenarios do to the lab's cluster, and ask of it."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests import lab
from tests.lab import remote

HOSTS = ("cp1", "node1", "node2")
SERVICE_URL = "http://web.default.svc.cluster.local"
UNITS = (
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "containerd",
    "kubelet",
    "kube-proxy",
    "boatyard-routes",
)
_WRITABLE = ("/etc", "/opt", "/usr", "/root/.kube", "/var/lib/boatyard", "/var/lib/dpkg")


@dataclass
class Run:
    ok: bool
    output: str

    @property
    def changed(self):
        recap = re.findall(r"^(\S+)\s+: ok=\d+\s+changed=(\d+)", self.output, re.M)
        assert recap, self.output
        return {host: int(count) for host, count in recap if int(count)}


def play(playbook, *arguments, check=True, **variables):
    done = lab.play(playbook, *arguments, "-e", json.dumps(variables), check=check)
    return Run(done.returncode == 0, done.stdout + done.stderr)


def bootstrap(*arguments, **variables):
    return play("boatyard.kube.bootstrap", *arguments, **variables)


def killed(playbook, *signs, after=0, arguments=(), **variables):
    """Kills a run, with all its workers, `after` seconds from when it has printed each of the patterns in turn."""
    command = remote.run_command(*remote.play_command(playbook, *arguments, "-e", json.dumps(variables)))
    environment, output, awaited = {**remote.environment(), "PYTHONUNBUFFERED": "1"}, "", list(signs)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as run:
        for line in run.stdout:
            output += line
            if re.search(awaited[0], line):
                awaited.pop(0)
            if not awaited:
                time.sleep(after)
                _kill_tree(run.pid)
                return output
    raise AssertionError(f"the run ended before {awaited[0]!r}:\n{output}")


def _kill_tree(pid):
    with suppress(OSError):
        os.kill(pid, signal.SIGSTOP)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _kill_tree(int(child))
        os.kill(pid, signal.SIGKILL)


def etcd_members(host="cp1"):
    """The voting members' ids, by name."""
    pki = "/etc/kubernetes/pki/etcd"
    tls = (f"--cacert={pki}/ca.crt", f"--cert={pki}/healthcheck-client.crt", f"--key={pki}/healthcheck-client.key")
    members = json.loads(sudo(host, "etcdctl", *tls, "member", "list", "-w", "json"))["members"]
    return {member["name"]: member["ID"] for member in members if not member.get("isLearner")}


def journals(hosts):
    return "".join(sudo(host, "journalctl", "--no-pager", "-a", "-o", "cat") for host in hosts)


def sudo(host, *argv, **options):
    return lab.ssh(host, "sudo", *argv, **options).stdout


def put(host, path, content):
    sudo(host, "install", "-D", "-m", "644", "/dev/stdin", path, input=content)


def install(host, *packages):
    apt = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get")
    sudo(host, *apt, "update")
    sudo(host, *apt, "install", "-y", "--no-install-recommends", *packages)


def kubectl(*argv, host="cp1", **options):
    return sudo(host, "kubectl", "--request-timeout=30s", *argv, **options)


def get(*argv, **options):
    return json.loads(kubectl("get", "-o", "json", *argv, **options))


def eventually(attempt, seconds=120):
    """The first true result of `attempt`, which may fail until then."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = attempt()
            assert result
        except (AssertionError, lab.CommandError):
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
        else:
            return result


def ready_nodes(**options):
    conditions = {node["metadata"]["name"]: node["status"]["conditions"] for node in get("nodes", **options)["items"]}
    return sorted(name for name, found in conditions.items() if {"Ready": "True"}.items() <= _states(found).items())


def _states(conditions):
    return {condition["type"]: condition["status"] for condition in conditions}


def running_pod(app, **options):
    pods = get("pods", "-l", f"app={app}", "--field-selector=status.phase=Running", **options)["items"]
    assert len(pods) == 1
    return pods[0]


def start_workload(first="node1", second="node2", **options):
    """A server on one node, and its client on the other."""
    text = Path(__file__).with_name("workload.yml").read_text()
    placed = re.sub("node[12]", lambda found: first if found[0] == "node1" else second, text)
    eventually(lambda: kubectl("apply", "-f", "-", input=placed, **options))
    return eventually(lambda: ask_service(**options))


def ask_service(url=SERVICE_URL, **options):
    """The name of the pod that answers the client."""
    client = running_pod("client", **options)["metadata"]["name"]
    return kubectl("exec", client, "--", "wget", "-q", "-T", "3", "-O", "-", url, **options).strip()


def invocations(hosts=HOSTS):
    """An id for each running unit's present start."""
    found = {}
    for host in hosts:
        shown = lab.ssh(host, "systemctl", "show", "-p", "Id,InvocationID", *UNITS).stdout
        for block in shown.strip().split("\n\n"):
            unit = dict(line.split("=") for line in block.splitlines())
            if unit["InvocationID"]:
                found[host, unit["Id"].removesuffix(".service")] = unit["InvocationID"]
    return found


def restarted(before):
    after = invocations({host for host, _ in before})
    return {unit for unit in before | after if before.get(unit) != after.get(unit)}


def restarted_beside_leaders(before):
    """These two exit by themselves when their API server is away for some seconds."""
    return {unit for unit in restarted(before) if unit[1] not in ("kube-controller-manager", "kube-scheduler")}


def files(hosts=HOSTS):
    """Every file that a run could write, with its time of change."""
    listing = ("find", *_WRITABLE, "-xdev", "-printf", "%p %C@\\n")
    return {(host, line) for host in hosts for line in sudo(host, *listing, check=False).splitlines()}
