"""A cluster with a Service of two replicas, and the clients that keep asking while its hosts reboot."""

import http.client
import itertools
import json
import threading
import time
from pathlib import Path

import yaml

from tests import lab

from . import outside
from .cluster import eventually, get, kubectl, put, sudo
from .playbooks import bootstrap

REBOOT = "boatyard.kube.reboot"
CONTROL_PLANES, WORKERS = ("cp1", "cp2", "cp3"), ("node1", "node2")
HOSTS = (*CONTROL_PLANES, *WORKERS)
VIP, NODE_PORT = "192.168.77.250", 30080


def build_cluster(hooks):
    lab.fresh(*HOSTS)
    variables = {"kube_api_vip": VIP, **hooks.variables}
    (lab.INVENTORY / "50-reboot.yml").write_text(json.dumps({"all": {"vars": variables}}))
    bootstrap()
    web, service, budget, _ = yaml.safe_load_all(Path(__file__).with_name("upgrade_workload.yml").read_text())
    # Each worker has one replica, so an evicted one is replaced only once its node is back.
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": web["spec"]["selector"]}
    web["spec"]["template"]["spec"]["affinity"] = {
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
    }
    service["spec"]["type"], service["spec"]["ports"][0]["nodePort"] = "NodePort", NODE_PORT
    eventually(lambda: kubectl("apply", "-f", "-", input=yaml.safe_dump_all([web, service, budget])))
    eventually(lambda: kubectl("rollout", "status", "--timeout=20s", "deployment/web"))
    kubectl("create", "clusterrolebinding", "asker", "--clusterrole=view", "--serviceaccount=default:default")


def boot_ids():
    return {host: sudo(host, "cat", "/proc/sys/kernel/random/boot_id").strip() for host in HOSTS}


def rebooted_since(before):
    return {host for host, found in boot_ids().items() if found != before[host]}


def ready_replicas():
    return get("deployment", "web")["status"].get("readyReplicas", 0)


def install_old_release(host, package):
    """An empty package of that name, for which the lab's mirror then has an update."""
    control = f"Package: {package}\nVersion: 0\nArchitecture: all\nMaintainer: lab\nDescription: old\n"
    put(host, "/root/old/DEBIAN/control", control)
    sudo(host, "dpkg-deb", "--build", "/root/old", "/root/old.deb")
    sudo(host, "dpkg", "--install", "/root/old.deb")


class Hooks:
    """A user's task files. They log each host's turn on the controller, and whether its node is cordoned then."""

    def __init__(self, folder):
        self.folder, self._log = folder, folder / "turns"
        self._log.touch()
        self.variables = {f"reboot_{when}_tasks": self.write(when, self._tasks(when)) for when in ("before", "after")}

    def write(self, name, tasks):
        (self.folder / f"{name}.yml").write_text(json.dumps(tasks))
        return str(self.folder / f"{name}.yml")

    def _tasks(self, when):
        ask = ["kubectl", "get", "node", "{{ inventory_hostname }}", "-o", "jsonpath={.spec.unschedulable}"]
        line = f"{when} {{{{ inventory_hostname }}}} cordoned={{{{ cordon.stdout | default('') }}}}"
        return [
            {"command": {"argv": ask}, "delegate_to": "cp1", "register": "cordon"},
            {"shell": f"echo {line} >>{self._log}", "delegate_to": "localhost", "become": False},
        ]

    def lines(self):
        return [line.split() for line in self._log.read_text().splitlines()]

    def in_service(self):
        last = {host: when for when, host, _ in self.lines()}
        return [host for host in HOSTS if last.get(host) != "before"]


class ServiceClient:
    """Asks the node port of the hosts that the hooks have left in service, as a balancer would, with no retry."""

    def __init__(self, hooks):
        self.failures, self.pods, self._hooks = [], set(), hooks
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._poll)

    def __enter__(self):
        eventually(lambda: not any(map(self._trouble, self._hooks.in_service())))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _poll(self):
        for host in itertools.cycle(HOSTS):
            if self._stop.wait(0.2):
                return
            if host in self._hooks.in_service() and (trouble := self._trouble(host)):
                self.failures.append((time.strftime("%T"), host, trouble))

    def _trouble(self, host):
        connection = http.client.HTTPConnection(lab.host(host).address, NODE_PORT, timeout=10)
        try:
            connection.request("GET", "/")
            answer = connection.getresponse().read().decode().strip()
        except (OSError, http.client.HTTPException) as error:
            return repr(error)
        finally:
            connection.close()
        self.pods.add(answer)
        return "" if answer.startswith("web-") else repr(answer)


def api_client():
    authority = sudo("cp1", "cat", "/etc/kubernetes/pki/ca.crt")
    return outside.Client(CONTROL_PLANES, authority, kubectl("create", "token", "default").strip())
