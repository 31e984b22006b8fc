"""A packed agent runs on the standard library alone, and is small enough for the ConfigMap that publishes it."""

import subprocess
import sys

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._agents import (
    client_ca_refresher,
    csr_approver,
    etcd_snapshotter,
    netfilter_restorer,
    packer,
    route_controller,
)
from ansible_collections.boatyard.kube.plugins.module_utils._components import joining
from ansible_collections.boatyard.kube.plugins.module_utils._userdata import plugin


def output_of(script, tmp_path):
    (tmp_path / "script").write_text(script)
    return subprocess.run(
        [sys.executable, "-IS", tmp_path / "script"], capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    "agent", [client_ca_refresher, csr_approver, etcd_snapshotter, netfilter_restorer, route_controller]
)
def test_an_agent_imports_all_that_it_needs(agent, compiled, tmp_path):
    script = packer.pack(agent, "print(main.__module__, bool(BYTECODE))", compiled=compiled)
    assert output_of(script, tmp_path) == f"boatyard._agents.{agent.__name__.rpartition('.')[2]} {compiled}\n"


def test_a_packed_program_packs_an_agent_to_the_same_text(tmp_path):
    """The userdata plugins name an agent by its digest, and a node takes only that text from the cluster."""
    call = "print(sys.modules['boatyard._components.joining'].published_programs(), end='')"
    assert output_of(packer.pack(plugin, call, compiled=True), tmp_path) == str(joining.published_programs())


def test_the_agents_of_20_releases_fit_into_one_config_map():
    assert 20 * sum(map(len, joining.published_programs().values())) < 1 << 20
