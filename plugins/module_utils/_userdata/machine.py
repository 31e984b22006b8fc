"""The options that describe one machine, which correspond to the fields of a UserDataRequest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._base import addresses, values
from .._base.errors import InvalidInput
from .._base.options import ADDRESS, BOOLEAN, GATES, TEXT, TEXTS, VERBATIM, Kind, list_of, one_of, option
from .._base.versions import Version, kubernetes_version
from .._components.common.options import PORT_RANGE, PROXY, WORD
from .._kubelet import node
from .bootstrap_kubeconfig import Login, read_login
from .request_fields import Runtime, read_kubelet_configs, read_runtime

# machine-controller replaces it in the userdata of a MachineDeployment.
MACHINE_NAME = "<MACHINE_NAME>"
IP_FAMILIES = {"IPv4": [4], "IPv6": [6], "IPv4+IPv6": [4, 6], "IPv6+IPv4": [6, 4]}
_RAW = {"type": "raw"}


class System(NamedTuple):
    name: str
    # The family as ID_LIKE in os-release names it. It is empty for Flatcar, which has no packages.
    family: str

    @property
    def is_flatcar(self) -> bool:
        return self.name == "flatcar"


# machine-controller does not start unless it has a plugin for each of these.
PLUGIN_NAMES = ("amzn2", "centos", "flatcar", "rhel", "rockylinux", "ubuntu")
_FAMILIES = {**dict.fromkeys(PLUGIN_NAMES, "rhel"), "ubuntu": "debian", "debian": "debian", "flatcar": ""}
_SPELLINGS = {"rocky": "rockylinux", "redhat": "rhel", **dict.fromkeys(("amzn", "amzn2023", "amazonlinux"), "amzn2")}


def system(value: object) -> System:
    written = "".join(filter(str.isalnum, values.text(value).lower()))
    name = _SPELLINGS.get(written, written)
    if name not in _FAMILIES:
        raise InvalidInput(f"{value!r} is not one of {', '.join(sorted(_FAMILIES))}")
    return System(name, _FAMILIES[name])


def _name(value: object) -> str:
    return MACHINE_NAME if value == MACHINE_NAME else addresses.dns_name(value)


def _ssh_keys(value: object) -> list[str]:
    # Text is split at lines and not at commas, because a key's options and comment may have commas.
    given = value.splitlines() if isinstance(value, str) and not value.lstrip().startswith("[") else values.items(value)
    keys = [values.text(key).lstrip("\ufeff") for key in given]
    if any("PRIVATE KEY" in key for key in keys):
        raise InvalidInput("one is a private key; give its public half")
    return list(dict.fromkeys(filter(None, keys)))


def _ssh_ca_key(value: object) -> str:
    return "\n".join(_ssh_keys(value))


@dataclass(frozen=True)
class Machine:
    os: System = option(
        Kind(system), "ubuntu", "V(ubuntu), V(debian), V(rhel), V(rockylinux), V(centos), V(amzn2) or V(flatcar)."
    )
    name: str = option(Kind(_name), "", "The name of the machine and its node. By default, and on AWS, its host name.")
    labels: dict[str, str] = option(node.LABELS, {}, "More labels for the node.")
    taints: list[dict[str, str]] = option(node.TAINTS, [], "More taints for the node.")
    provider_id: str = option(TEXT, "", "The node's ID at its cloud.")
    kubelet_version: Version | None = option(
        Kind(kubernetes_version), None, "The version of the kubelet and kube-proxy. By default C(kube_version)."
    )
    ssh_keys: list[str] = option(Kind(_ssh_keys, _RAW), [], "Public keys that log in as the image's default user.")
    ssh_ca_key: str = option(Kind(_ssh_ca_key), "", "The public key of a CA whose user certificates sshd accepts.")
    ip_family: str = option(
        one_of(*IP_FAMILIES), "", "The families of the node's addresses. By default those of C(kube_service_cidrs)."
    )
    upgrade_packages: bool = option(BOOLEAN, False, "Upgrade the system first. Flatcar ignores it.")
    disable_update_engine: bool = option(BOOLEAN, False, "Keep Flatcar from updating itself.")
    disable_locksmith: bool = option(BOOLEAN, False, "Keep Flatcar from rebooting after an update.")
    kubeconfig: Login = option(
        Kind(read_login, _RAW), None, "The API's address, its CA and a bootstrap token, as a kubeconfig or its path."
    )
    cloud_provider_name: str = option(TEXT, "", "The cloud, such as V(aws), which limits the size of the userdata.")
    kubelet_cloud_provider_name: str = option(TEXT, "", "The kubelet's cloud provider. Only V(external) has an effect.")
    external_cloud_provider: bool = option(BOOLEAN, False, "Leave the node's initialization to a cloud controller.")
    cloud_config: str = option(VERBATIM, "", "The content of C(/etc/kubernetes/cloud-config).")
    dns_ips: list[str] = option(list_of(ADDRESS), [], "The DNS servers of pods.")
    http_proxy: str = option(PROXY, "", "The proxy for packages, downloads and image pulls.")
    no_proxy: list[str] = option(TEXTS, [], "More hosts, domains and ranges to reach without the proxy.")
    pause_image: str = option(WORD, "", "The sandbox image.")
    kubelet_feature_gates: dict[str, bool] = option(GATES, {}, "More feature gates for the kubelet.")
    kubelet_configs: dict[str, Any] = option(
        Kind(read_kubelet_configs, _RAW), {}, "machine-controller's KubeletConfigs, such as C(MaxPods)."
    )
    container_runtime: Runtime = option(
        Kind(read_runtime, _RAW), {}, "machine-controller's ContainerRuntime, such as C(RegistryMirrors)."
    )
    node_port_range: str = option(PORT_RANGE, "", "The ports of NodePort Services.")
    credential_providers: object = option(
        Kind(values.plain, _RAW), None, "Providers as M(boatyard.kube.credential_provider) takes them, without C(src)."
    )

    @property
    def cloud(self) -> str:
        return (self.cloud_provider_name or self.kubelet_cloud_provider_name).lower()

    @property
    def own_name(self) -> str:
        """The name to set. It is empty on AWS, whose cloud controller finds a machine by the name that AWS gave it."""
        return "" if self.cloud == "aws" else self.name
