"""Reads a machine from machine-controller's UserDataRequest, from options, or from both."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems
from .._base.options import fields_of, read_options
from .machine import Machine
from .request_fields import go_fields

MAX_BYTES = 1 << 20

_PLAIN = {
    "Kubeconfig": "kubeconfig",
    "CloudProviderName": "cloud_provider_name",
    "CloudConfig": "cloud_config",
    "DNSIPs": "dns_ips",
    "ExternalCloudProvider": "external_cloud_provider",
    "HTTPProxy": "http_proxy",
    "NoProxy": "no_proxy",
    "PauseImage": "pause_image",
    "KubeletCloudProviderName": "kubelet_cloud_provider_name",
    "KubeletFeatureGates": "kubelet_feature_gates",
    "KubeletConfigs": "kubelet_configs",
    "ContainerRuntime": "container_runtime",
    "NodePortRange": "node_port_range",
}
_PROVIDER = "MachineSpec.providerSpec.value"
_SYSTEM = f"{_PROVIDER}.operatingSystemSpec"
# If two fields give the same option, the later one wins if it is set.
_NESTED = [
    ("MachineSpec.metadata.name", "name"),
    ("MachineSpec.metadata.labels", "labels"),
    ("MachineSpec.taints", "taints"),
    ("MachineSpec.providerID", "provider_id"),
    ("MachineSpec.versions.kubelet", "kubelet_version"),
    (f"{_PROVIDER}.sshPublicKeys", "ssh_keys"),
    (f"{_PROVIDER}.caPublicKey", "ssh_ca_key"),
    (f"{_PROVIDER}.operatingSystem", "os"),
    (f"{_PROVIDER}.network.ipFamily", "ip_family"),
    (f"{_PROVIDER}.overwriteCloudConfig", "cloud_config"),
    (f"{_SYSTEM}.distUpgradeOnBoot", "upgrade_packages"),
    (f"{_SYSTEM}.disableUpdateEngine", "disable_update_engine"),
    (f"{_SYSTEM}.disableLocksmithD", "disable_locksmith"),
    (f"{_SYSTEM}.disableAutoUpdate", "disable_update_engine"),
    (f"{_SYSTEM}.disableAutoUpdate", "disable_locksmith"),
]
_PLACES = [(f"{_PROVIDER}.cloudProvider", "cloud_provider_name"), *_PLAIN.items(), *_NESTED]
_REFUSED = {
    "MachineSpec.providerSpec.valueFrom": "it cannot be followed from here; give the value inline",
    f"{_PROVIDER}.network.cidr": "a static address is not set up; let the machine use DHCP",
    f"{_SYSTEM}.rhelSubscriptionManagerUser": "no subscription is set up; use an image that has its repositories",
}


def read_machine(request: object, options: Mapping[str, Any], prefix: str = "") -> tuple[Machine, Callable[[str], str]]:
    """Options override the request. Also returns a function that names where the user gave a field, for messages."""
    problems, given, origins = Problems(), {}, {}
    for name, (place, value) in ({} if values.is_unset(request) else _read_request(request, problems)).items():
        given[name], origins[name] = value, place
    for name in (field.name for field in fields_of(Machine)):
        if not values.is_unset(options.get(name)):
            given[name], origins[name] = options[name], prefix + name

    def origin(name: str) -> str:
        return origins.get(name, prefix + name)

    own = Problems()
    machine = read_options(Machine, given, own)
    for name, _, problem in (found.partition(": ") for found in own.found):
        problems.add(f"{origin(name)}: {problem}")
    if "kubeconfig" not in given:
        problems.add(
            f"{'kubeconfig' if values.is_unset(request) else 'Kubeconfig'}: it is required, with a bootstrap token"
        )
    problems.raise_if_any()
    return machine, origin


def _read_request(request: object, problems: Problems) -> dict[str, tuple[str, Any]]:
    top = go_fields(decode(request), ["MachineSpec", *_PLAIN], problems)
    found = {}
    for place, name in _PLACES:
        if (value := _at(top, place, problems)) not in (None, "", False):
            found[name] = place, value
    for place, reason in _REFUSED.items():
        if _at(top, place, problems):
            problems.add(f"{place}: {reason}")
    if _at(top, f"{_SYSTEM}.provisioningUtility", problems) not in (None, "", "ignition"):
        problems.add(f"{_SYSTEM}.provisioningUtility: Flatcar is set up only with ignition")
    return found


def decode(request: object) -> dict[str, Any]:
    if isinstance(request, str):
        if len(request) > MAX_BYTES:
            raise InvalidInput(f"request: it is larger than the limit of {MAX_BYTES >> 20} MiB")
        try:
            request = json.loads(request.lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"request: it is not JSON: {error}") from None
    try:
        return values.mapping(request)
    except InvalidInput as error:
        raise InvalidInput(f"request: {error}") from None


def _at(top: Mapping[str, Any], place: str, problems: Problems) -> Any:
    found: Any = top
    keys = place.split(".")
    for depth, key in enumerate(keys):
        if not isinstance(found, Mapping):
            if found is not None:
                problems.add(f"{'.'.join(keys[:depth])}: expected an object")
            return None
        found = next((value for name, value in found.items() if name.lower() == key.lower()), None)
    return found
