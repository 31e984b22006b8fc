"""Every field of a request has its effect, and a malformed one is named."""

import base64
import json
import re

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput

from tests.userdata_samples import CA, PROVIDER, SCRIPT, SERVER, SSH_KEY, TOKEN, files_in, request, text_of

UNIT, CONFIG = "/etc/systemd/system/kubelet.service", "/etc/kubernetes/kubelet.yaml"
TOML, PROXY, HOSTS = "/etc/containerd/config.toml", "/etc/containerd/proxy.env", "/etc/containerd/certs.d"
SYSCTLS = "/etc/sysctl.d/99-z-boatyard.conf"
WITH_PROXY = {"HTTPProxy": "proxy.example.org:3128"}


def runtime(**fields):
    return {"ContainerRuntime": fields}


def login(**fields):
    return runtime(RegistryCredentials={"https://index.docker.io/v1/": fields})


@pytest.mark.parametrize("system", ["ubuntu", "rhel", "flatcar"])
@pytest.mark.parametrize(
    ("changes", "path", "effect"),
    [
        ({"MachineSpec": {"metadata": {"name": "W2.example.org"}}}, UNIT, "--hostname-override=w2.example.org"),
        ({"MachineSpec": {"metadata": {"labels": {"pool": "a"}}}}, UNIT, "--node-labels=pool=a"),
        ({"MachineSpec": {"taints": [{"key": "gpu", "effect": "NoExecute"}]}}, CONFIG, '"key":"gpu"'),
        ({"MachineSpec": {"versions": {"kubelet": "v1.33.4"}}}, SCRIPT, "dl.k8s.io/release/v1.33.4/"),
        ({"MachineSpec": {"providerID": "hcloud://7"}}, CONFIG, '"providerID":"hcloud://7"'),
        ({"provider": {"network": {"ipFamily": "IPv6+IPv4"}}}, UNIT, "--node-ip=@@ip:6@@,@@ip4@@"),
        ({"provider": {"network": {"ipFamily": "IPv6"}}}, SYSCTLS, "net/ipv6/conf/@@link@@/accept_ra = 2"),
        ({"provider": {"caPublicKey": "ssh-ed25519 AA"}}, "/etc/ssh/boatyard-user-ca.pub", "ssh-ed25519 AA\n"),
        ({"provider": {"overwriteCloudConfig": "b"}, "CloudConfig": "a"}, "/etc/kubernetes/cloud-config", "b"),
        ({"CloudConfig": "[Global]"}, "/etc/kubernetes/cloud-config", "[Global]"),
        ({"CloudProviderName": "aws"}, SCRIPT, "name=$(hostname -f"),
        ({"DNSIPs": ["10.10.10.10"]}, CONFIG, '"10.10.10.10"'),
        ({"ExternalCloudProvider": True}, UNIT, "--cloud-provider=external"),
        ({"KubeletCloudProviderName": "external"}, UNIT, "--cloud-provider=external"),
        (WITH_PROXY, PROXY, 'HTTPS_PROXY="http://proxy.example.org:3128"'),
        ({**WITH_PROXY, "NoProxy": "a.example, b.example"}, PROXY, "192.0.2.10,a.example,b.example"),
        ({"PauseImage": "example.org/pause:1"}, TOML, 'sandbox = "example.org/pause:1"'),
        ({"KubeletFeatureGates": {"ImageVolume": True}}, CONFIG, '"ImageVolume":true'),
        ({"KubeletConfigs": {"MaxPods": "200"}}, CONFIG, '"maxPods":200'),
        ({"KubeletConfigs": {"KubeReserved": "cpu=1, memory=1Gi"}}, CONFIG, '"memory":"1Gi"'),
        ({"KubeletConfigs": {"EvictionHard": "memory.available<2Gi"}}, CONFIG, '"memory.available":"2Gi"'),
        ({"KubeletConfigs": {"ImageMinimumGCAge": "7m"}}, CONFIG, '"imageMinimumGCAge":"7m'),
        (runtime(ContainerLogMaxFiles="9"), CONFIG, '"containerLogMaxFiles":9'),
        (runtime(ContainerLogMaxSize="9Mi"), CONFIG, '"containerLogMaxSize":"9Mi"'),
        (runtime(SandboxImage="example.org/pause:2"), TOML, "example.org/pause:2"),
        (runtime(ContainerdVersion="1.7.24"), TOML, "version = 2"),
        (runtime(InsecureRegistries=["a.example:5000"]), f"{HOSTS}/a.example:5000/hosts.toml", "skip_verify = true"),
        (runtime(RegistryMirrors={"docker.io": ["https://m.example"]}), f"{HOSTS}/docker.io/hosts.toml", "m.example"),
        (login(username="u", password="p"), TOML, 'docker.io".auth]\nusername = "u"\npassword = "p"'),
        (login(auth=base64.b64encode(b"u:p:q").decode()), TOML, 'password = "p:q"'),
        (login(identitytoken="t"), TOML, 'identitytoken = "t"'),
        ({"NodePortRange": "20000-22767"}, SYSCTLS, "ip_local_reserved_ports = 20000-22767"),
    ],
)
def test_a_field_has_its_effect(system, changes, path, effect):
    assert effect in files_in(text_of(request(**changes), os=system))[path][0]
    assert effect not in files_in(text_of(os=system)).get(path, [""])[0]


@pytest.mark.parametrize(("system", "opening"), [("ubuntu", "20000:22767/tcp"), ("centos", 'port="20000-22767"')])
def test_the_firewall_opens_the_node_ports(system, opening):
    assert opening in files_in(text_of(request(NodePortRange="20000-22767"), os=system))[SCRIPT][0]


def test_the_system_decides_the_format_and_the_packages():
    spec = {"disableAutoUpdate": True, "distUpgradeOnBoot": True}
    asked = {
        name: request(provider={"operatingSystem": name, "operatingSystemSpec": spec})
        for name in ("flatcar", "Rocky", "ubuntu")
    }
    flatcar, rocky, ubuntu = map(text_of, asked.values())
    assert json.loads(flatcar)["passwd"]["users"] == [{"name": "core", "sshAuthorizedKeys": [SSH_KEY]}]
    assert [unit["name"] for unit in json.loads(flatcar)["systemd"]["units"] if unit.get("mask")] == [
        "update-engine.service",
        "locksmithd.service",
    ]
    assert not re.search(r"python|apt-get|dnf|/usr/local", files_in(flatcar)[SCRIPT][0])
    assert "dnf -y upgrade" in files_in(rocky)[SCRIPT][0]
    assert "packages dist-upgrade" in files_in(ubuntu)[SCRIPT][0]
    assert (yaml.safe_load(ubuntu)["hostname"], yaml.safe_load(ubuntu)["ssh_authorized_keys"]) == ("w1", [SSH_KEY])


def test_a_reservation_keeps_the_defaults_of_other_resources():
    config = json.loads(files_in(text_of(request(KubeletConfigs={"SystemReserved": "cpu=1"})))[CONFIG][0])
    assert (config["systemReserved"]["cpu"], config["systemReserved"]["memory"]) == ("1", "384Mi")


def test_every_form_of_kubeconfig_and_request_gives_the_same(tmp_path):
    (tmp_path / "ca.crt").write_bytes(("\ufeff" + CA.replace("\n", "\r\n")).encode())
    by_name = request()["Kubeconfig"]
    listed = {
        **by_name,
        **{f"{kind}s": [{"name": "c", kind: by_name[f"{kind}s"]["c"]}] for kind in ("cluster", "user", "context")},
    }
    beside = {**listed, "clusters": [{"name": "c", "cluster": {"server": SERVER, "certificate-authority": "ca.crt"}}]}
    (tmp_path / "config").write_bytes(("\ufeff" + yaml.dump(beside).replace("\n", "\r\n")).encode())
    forms = [
        listed,
        yaml.dump(by_name),
        json.dumps(by_name),
        json.dumps(listed),
        yaml.dump(listed),
        str(tmp_path / "config"),
    ]
    texts = [text_of({**request(), "Kubeconfig": form}) for form in forms]
    texts += [
        text_of("\ufeff" + json.dumps(request())),
        text_of({key.lower(): item for key, item in request().items()}),
    ]
    texts += [
        text_of("", kubeconfig=listed, name="w1", kubelet_version="v1.34.3", ssh_keys=f"{SSH_KEY}\r\n", gzip="false")
    ]
    assert set(texts) == {text_of()}


@pytest.mark.parametrize("system", ["ubuntu", "flatcar"])
def test_files_saved_on_windows_give_the_same(system):
    given = "\ufeff" + json.dumps(request(), indent=2).replace("\n", "\r\n")
    key = f"\ufeff{SSH_KEY}\r\n"
    clean = text_of(os=system, ssh_ca_key=SSH_KEY)
    assert [text_of(given, os=system, ssh_keys=keys, ssh_ca_key=key) for keys in (key, [key])] == [clean, clean]


def test_credential_providers_may_be_json_text():
    assert text_of(credential_providers=json.dumps([PROVIDER])) == text_of(credential_providers=[PROVIDER]) != text_of()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"MachineSpec": {"metadata": {"name": "a b"}}}, "MachineSpec.metadata.name: 'a b'"),
        ({"MachineSpec": {"metadata": {"labels": {"a": "$(b)"}}}}, "MachineSpec.metadata.labels: a: '$(b)'"),
        ({"MachineSpec": {"taints": [{"key": "a", "effect": "No"}]}}, "MachineSpec.taints: a: the effect"),
        ({"MachineSpec": {"versions": {"kubelet": 1.3}}}, "MachineSpec.versions.kubelet: YAML read this as 1.3"),
        ({"MachineSpec": {"versions": {"kubelet": "1.29.4"}}}, "1.29.4 is too old"),
        ({"MachineSpec": {"versions": "1.34.3"}}, "MachineSpec.versions: expected an object"),
        ({"MachineSpec": {"providerSpec": {"valueFrom": {"a": 1}}}}, "valueFrom: it cannot be followed"),
        ({"provider": {"operatingSystem": "sles"}}, "operatingSystem: 'sles' is not one of"),
        ({"provider": {"network": {"ipFamily": "IPv5"}}}, "ipFamily: 'IPv5'"),
        ({"provider": {"network": {"cidr": "192.0.2.5/24"}}}, "network.cidr: a static address"),
        ({"provider": {"operatingSystemSpec": {"provisioningUtility": "cloud-init"}}}, "only with ignition"),
        ({"provider": {"sshPublicKeys": ["-----BEGIN OPENSSH PRIVATE KEY-----"]}}, "sshPublicKeys: one is a private"),
        ({"Kubeconfig": None}, "Kubeconfig: it is required"),
        ({"Kubeconfig": "bm90IGEgcGF0aA=="}, "Kubeconfig: it is neither a kubeconfig nor"),
        ({"Kubeconfig": {"clusters": {"c": {"certificate-authority-data": "!"}}}}, "is not PEM text in base64"),
        ({"Kubeconfig": {"clusters": {"c": {"certificate-authority-data": ""}}}}, "certificate-authority: is missing"),
        ({"Kubeconfig": {"clusters": {"c": {"server": "http://a"}}}}, "Kubeconfig: server: 'http://a' must use https"),
        ({"Kubeconfig": {"clusters": {"c": {"tls-server-name": "a"}}}}, "tls-server-name: a kubelet forgets it"),
        ({"Kubeconfig": {"users": {"c": {"token": ""}}}}, "Kubeconfig: token: is missing"),
        ({"Kubeconfig": {"users": {"c": {"client-key-data": "AA=="}}}}, "give only a token"),
        ({"CloudConfig": "a\0"}, "CloudConfig: contains a NUL"),
        ({"CloudConfig": "\ud800"}, "CloudConfig: is not valid Unicode"),
        ({"DNSIPs": ["dns"]}, "DNSIPs: 'dns' is not an IP address"),
        ({"DNSIP": []}, "did you mean DNSIPs?"),
        ({"ExternalCloudProvider": "maybe"}, "ExternalCloudProvider: 'maybe'"),
        ({"HTTPProxy": "socks5://u:hunter2@a"}, "HTTPProxy: 'socks5://a'"),
        ({"PauseImage": "a b"}, "PauseImage: 'a b'"),
        ({"KubeletFeatureGates": {"ImageVolum": True}}, "KubeletFeatureGates: ImageVolum is not a feature gate"),
        ({"KubeletConfigs": {"MaxPods": "many"}}, "KubeletConfigs: MaxPods: 'many'"),
        ({"KubeletConfigs": {"MaxPod": "1"}}, "did you mean MaxPods?"),
        ({"KubeletConfigs": {"EvictionHard": "memory.available=1Gi"}}, "EvictionHard: 'memory.available=1Gi'"),
        (runtime(ContainerdVersion="1.6*"), "ContainerRuntime: ContainerdVersion: version: '1.6*'"),
        (runtime(Containerd=None, Docker={}), "ContainerRuntime: Docker"),
        (runtime(RegistryMirrors={"../a": ["b"]}), "RegistryMirrors: host: '../a'"),
        (login(auth="hunter2"), "RegistryCredentials: auth is not USER:PASSWORD"),
        ({"NodePortRange": "2-1"}, "NodePortRange: '2-1'"),
    ],
)
def test_a_malformed_value_is_named(changes, message):
    with pytest.raises(InvalidInput, match=re.escape(message)) as refusal:
        text_of(request(**changes))
    assert not re.search(f"hunter2|{TOKEN}", str(refusal.value))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"os": "flatcar", "variables": {"kube_network": "routed"}}, "needs Python, which Flatcar lacks"),
        ({"os": "flatcar", "variables": {"host_packages": ["vim"]}}, "Flatcar has no packages"),
        ({"variables": {"pki_authorities": {"ca": {}}}}, "pki_authorities is no variable of a worker"),
        ({"variables": {"kube_version": "1.33.4"}}, "MachineSpec.versions.kubelet: 1.34.3 is newer than 1.33.4"),
        ({"variables": {"kube_pod_cidrs": "10.1.0.0/16"}, "ip_family": "ipv6"}, "ip_family: kube_pod_cidrs has no"),
        ({"credential_providers": [{"preset": "ecr", "src": "ecr"}]}, "cannot reach the src"),
        ({"given": json.dumps(request()) * 2}, "request: it is not JSON: Extra data"),
        ({"given": ""}, "kubeconfig: it is required"),
        ({"given": "[" * 100000}, "request: it is not JSON"),
        ({"given": " " * (1 << 20) + "{}"}, "larger than the limit of 1 MiB"),
    ],
)
def test_what_a_machine_cannot_do_is_refused(options, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        text_of(**options)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"labels": {"node-role.kubernetes.io/batch": ""}}, "may not give itself node-role.kubernetes.io/batch"),
        ({"kubelet_cloud_provider_name": "vsphere"}, "no cloud provider vsphere built in"),
        ({"given": request(Kubeconfig={"users": {"c": {"token": "eyJ"}}})}, "not a bootstrap token"),
        ({"os": "flatcar"}, "Flatcar gets no pod network"),
        ({"given": request(MachineSpec={"versions": {"kubelet": ""}})}, "gets the former default 1.34.11"),
        ({"kubelet_version": "1.36.4", "variables": {"containerd_version": "2.1.9"}}, "not supported with containerd"),
    ],
)
def test_what_is_left_out_gives_a_warning(options, warning):
    warnings = []
    text_of(warn=warnings.append, credential_providers=[PROVIDER], **options)
    assert [warning in text for text in warnings] == [True]


@pytest.mark.parametrize("release", ["1.31.5", "1.37.0"])
def test_a_kubelets_image_is_not_compared_with_the_default_version(release):
    given = request(MachineSpec={"versions": {"kubelet": ""}})
    text = text_of(given=given, variables={"kubelet_image": f"example.org/kubelet:v{release}"})
    assert f"/kubernetes/{release}/bin/kubelet" in files_in(text)[UNIT][0]
