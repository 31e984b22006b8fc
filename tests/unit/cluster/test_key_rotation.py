"""A rotation of the encryption key reads from the API server's unit where its keys and its etcd are."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._components import apiserver
from ansible_collections.boatyard.kube.plugins.module_utils._host import state
from ansible_collections.boatyard.kube.plugins.module_utils._operations.key_rotation import api_server


@pytest.fixture
def installed(inventory, tmp_path, monkeypatch):
    def install(**variables):
        planned = apiserver.component(inventory.add("cp", variables))
        (tmp_path / "kube-apiserver.service").write_text(planned.files[0].content)
        state.save(planned.name, state.State(plan=codec.dumps(planned)))
        return api_server.local()

    monkeypatch.setattr(paths, "UNITS", str(tmp_path))
    monkeypatch.setattr(paths, "STATE", str(tmp_path))
    return install


@pytest.mark.parametrize("profile", ["default", "cis"])
def test_etcd_is_asked_with_the_api_servers_own_certificate(installed, profile):
    server = installed(kube_profile=profile)
    (member,) = server.etcd("secrets").members
    client = "/etc/kubernetes/pki/apiserver-etcd-client"
    assert member.tls_files == ("/etc/kubernetes/pki/etcd/ca.crt", f"{client}.crt", f"{client}.key")
    assert (server.etcd_prefix, server.flag("advertise-address")) == ("/registry", "192.0.2.1")


def test_a_resource_may_have_an_etcd_of_its_own(installed):
    flags = {"etcd-servers-overrides": "/events#https://b:1;https://c:1,apps/deployments#https://d:1"}
    server = installed(apiserver_etcd_servers=["https://a:1"], apiserver_extra_args=flags)
    found = [server.etcd(name).members for name in ("secrets", "events", "deployments.apps")]
    assert [[member.client_url[8] for member in members] for members in found] == [["a"], ["b", "c"], ["d"]]


@pytest.mark.parametrize(("path", "named"), [("/etc/own.yaml", "/etc/own.yaml"), (None, "no encryption configuration")])
def test_a_users_own_configuration_is_refused(installed, path, named):
    with pytest.raises(Failure, match=f"the API server runs with {named}, and only the keys in"):
        installed(apiserver_extra_args={"encryption-provider-config": path})


@pytest.mark.usefixtures("installed")
def test_a_host_without_an_api_server_is_refused():
    with pytest.raises(Failure, match="run bootstrap first"):
        api_server.local()
