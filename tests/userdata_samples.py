"""Requests as machine-controller sends them, and what a machine makes of userdata."""

import base64
import copy
import gzip
import json
import random
from urllib.parse import unquote_to_bytes

import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base import values
from ansible_collections.boatyard.kube.plugins.module_utils._pki import x509
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.render import render

SYSTEMS = ("ubuntu", "debian", "rhel", "rockylinux", "centos", "amzn2", "flatcar")
TOKEN, SERVER, SCRIPT = "abcdef.0123456789abcdef", "https://192.0.2.10:6443", "/opt/boatyard/join.sh"
CA = x509.new_authority("kubernetes", x509.load_key(x509.new_key("rsa-2048")), 10)
SSH_KEY = f"ssh-rsa {base64.b64encode(random.Random(1).randbytes(407)).decode()} ops@example.org"
PROVIDER = {"preset": "ecr", "url": "https://example.org/ecr", "checksum": "a" * 64}
_CLUSTER = {"server": SERVER, "certificate-authority-data": base64.b64encode(CA.encode()).decode()}
_REQUEST = {
    "MachineSpec": {
        "metadata": {"name": "w1", "creationTimestamp": None},
        "providerSpec": {"value": {"sshPublicKeys": [SSH_KEY], "cloudProviderSpec": {}, "operatingSystem": "ubuntu"}},
        "versions": {"kubelet": "1.34.3"},
    },
    "Kubeconfig": {
        "preferences": {},
        "clusters": {"c": {"LocationOfOrigin": "", **_CLUSTER}},
        "users": {"c": {"token": TOKEN}},
        "contexts": {"c": {"cluster": "c", "user": "c"}},
        "current-context": "c",
    },
    **dict.fromkeys(("CloudProviderName", "CloudConfig", "HTTPProxy", "NoProxy", "PauseImage"), ""),
    **dict.fromkeys(("DNSIPs", "KubeletFeatureGates", "KubeletConfigs")),
    "KubeletCloudProviderName": "",
    "ExternalCloudProvider": False,
    "ContainerRuntime": {"Containerd": {}},
    "NodePortRange": "30000-32767",
}


def request(**changes):
    """`provider` is laid over MachineSpec.providerSpec.value."""
    provider = {"MachineSpec": {"providerSpec": {"value": changes.pop("provider", {})}}}
    return values.merged(values.merged(copy.deepcopy(_REQUEST), provider), changes)


def text_of(given=None, warn=lambda _: None, **options):
    return render({"request": request() if given is None else given, **options}, warn).text


def variants():
    """For every system, the least and the most that can be asked, by name."""
    everything = request(
        MachineSpec={"metadata": {"labels": {"pool": "a"}}, "taints": [{"key": "a", "effect": "NoSchedule"}]},
        provider={
            "caPublicKey": SSH_KEY,
            "network": {"ipFamily": "IPv6+IPv4"},
            "operatingSystemSpec": {"distUpgradeOnBoot": True, "disableAutoUpdate": True},
        },
        CloudConfig='[Global]\npassword = "\'$(x)%\u00e9\U0001f600{{ y }}"\r\n',
        HTTPProxy="http://user:pass@proxy.example.org:3128",
        ContainerRuntime={"RegistryCredentials": {"example.org": {"username": "u", "password": "p"}}},
    )
    mounts = {"kubelet_extra_mounts": [{"source": "/srv/a b", "destination": "/mnt/a-b"}]}
    kinds = {
        "plain": {},
        "nameless": {"given": request(CloudProviderName="aws", provider={"sshPublicKeys": []})},
        "deployment": {"name": "<MACHINE_NAME>"},
        "full": {"given": everything, "credential_providers": [PROVIDER], "variables": mounts},
    }
    return {f"{system}-{kind}": text_of(os=system, **options) for system in SYSTEMS for kind, options in kinds.items()}


def files_in(text):
    """The content and mode of each file, by path."""
    if text.startswith("#cloud-config\n"):
        return {entry["path"]: _written(entry) for entry in yaml.safe_load(text)["write_files"]}
    config = json.loads(text)
    if packed := config["ignition"].get("config", {}).get("replace"):
        return files_in(_fetched(packed))
    return {entry["path"]: (_fetched(entry["contents"]), entry["mode"]) for entry in config["storage"]["files"]}


def _written(entry):
    content = gzip.decompress(base64.b64decode(entry["content"])).decode() if "encoding" in entry else entry["content"]
    return content, int(entry.get("permissions", "644"), 8)


def _fetched(resource):
    kind, _, data = resource["source"].partition(",")
    raw = base64.b64decode(data) if kind.endswith("base64") else unquote_to_bytes(data)
    return (gzip.decompress(raw) if resource.get("compression") else raw).decode()
