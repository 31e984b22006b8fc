"""The small cluster that the tests of addons and of networks share."""

import functools
import json

from tests import lab
from tests.scenarios.cluster import bootstrap

NODES = ("cp1", "node1")
DUAL_STACK = {
    "kube_pod_cidrs": ["10.244.0.0/16", "fd00:244::/56"],
    "kube_service_cidrs": ["10.96.0.0/16", "fd00:96::/112"],
}


def configure(variables, **by_host):
    """Both hosts are workers."""
    hosts = {name: by_host.get(name, {}) for name in NODES}
    inventory = {"all": {"vars": variables, "children": {"kube_node": {"hosts": hosts}}}}
    (lab.INVENTORY / "50-two-nodes.yml").write_text(json.dumps(inventory))


@functools.cache
def build_dual_stack():
    configure(DUAL_STACK)
    bootstrap()
