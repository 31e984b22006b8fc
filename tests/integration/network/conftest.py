import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests import lab
from tests.integration.images.support.cluster import api_server
from tests.integration.network.namespaces import Cluster, Namespace, issue_certificates
from tests.lab import binaries, machine, network, releases


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The test's thread stays in a namespace of its own, which has the API server and the nodes' bridges."""
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    # Nothing can be fetched from within the namespace.
    machine.install("iproute2", "nftables", "openssl")
    lab.ensure_credentials()
    for release in (releases.CNI, binaries.TOOLS["etcd"], binaries.TOOLS["kube-apiserver"]):
        binaries.fetch(release)
    folder = tmp_path_factory.mktemp("server")
    flags = {
        "bind-address": "0.0.0.0",
        "client-ca-file": issue_certificates(folder),
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
    }
    with network.new_namespace(), ExitStack() as stack:
        Path("/proc/sys/net/ipv6/conf/default/accept_dad").write_text("0")
        network.add_bridges()
        api = stack.enter_context(api_server(folder, flags))
        yield Namespace(stack), api.url.replace("127.0.0.1", lab.BRIDGE_IP), folder


@pytest.fixture
def cluster_on(server, tmp_path):
    with ExitStack() as stack:
        yield lambda topology, families=(4,): stack.enter_context(
            closing(Cluster(server, tmp_path, topology, families))
        )
