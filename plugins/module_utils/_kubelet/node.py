"""A node's name, addresses, labels and taints."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Sequence

from .._base import addresses, values
from .._base.addresses import Network
from .._base.errors import InvalidInput, Problems
from .._base.options import Kind

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")

_NAME_PART = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_OWN_LABELS = re.compile(
    r"(?:.+\.)?(?:kubelet|node)\.kubernetes\.io/.+|kubernetes\.io/hostname|(?:beta\.)?kubernetes\.io/(?:os|arch)"
    r"|beta\.kubernetes\.io/instance-type|(?:topology|failure-domain\.beta)\.kubernetes\.io/(?:zone|region)"
)


def node_name(hostname: object) -> str:
    """Follows Talos: lowers the case, turns `_` into `-`, and drops other characters that a DNS name cannot have."""
    name = re.sub(r"[^a-z0-9.-]", "", values.text(hostname).lower().replace("_", "-")).strip("-.")
    try:
        return addresses.dns_name(name)
    except InvalidInput:
        raise InvalidInput(f"{hostname!r} gives no valid node name") from None


def short_name(name: str) -> str:
    return name if addresses.is_address(name) else name.partition(".")[0]


def read_address(value: object) -> str:
    """Accepts an address with or without the prefix length that `ip address` prints."""
    return addresses.address(re.sub(r"/[0-9]{1,3}$", "", values.text(value)))


def is_routable(ip: str) -> bool:
    parsed = ipaddress.ip_address(ip)
    return not (parsed.is_loopback or parsed.is_link_local or parsed.is_multicast or parsed.is_unspecified)


def read_subnet(value: object) -> tuple[bool, Network]:
    """Returns whether the entry selects addresses (one with `!` excludes them), and its range."""
    written = values.text(value)
    return not written.startswith("!"), addresses.network(written.lstrip("!"))


def select_addresses(
    candidates: Sequence[str], subnets: Sequence[tuple[bool, Network]], never: Sequence[Network]
) -> list[str]:
    """Returns one address per family, in the order of `subnets`. An exclusion removes what earlier entries selected."""
    selected: list[str] = []
    for selects, subnet in subnets:
        matching = [ip for ip in candidates if addresses.within(ip, subnet)]
        selected = selected + matching if selects else [ip for ip in selected if ip not in matching]
    by_family: dict[int, str] = {}
    for ip in selected:
        if not any(addresses.within(ip, subnet) for subnet in never):
            by_family.setdefault(addresses.family(ip), ip)
    return list(by_family.values())


def may_set_itself(label: str) -> bool:
    """Under kubernetes.io and k8s.io, a kubelet may give itself only a few labels, and exits on any other."""
    prefix = label.rpartition("/")[0]
    return not re.fullmatch(r"(?:.+\.)?(?:kubernetes|k8s)\.io", prefix) or bool(_OWN_LABELS.fullmatch(label))


def qualified_name(key: object) -> str:
    prefix, slash, name = values.text(key).rpartition("/")
    if not re.fullmatch(_NAME_PART, name) or (slash and addresses.dns_name(prefix) != prefix):
        raise InvalidInput("is not a valid key: an optional DNS name and /, then up to 63 letters, digits, -, _ or .")
    return values.text(key)


def read_labels(value: object) -> dict[str, str]:
    problems, labels = Problems(), {}
    for key, given in values.pairs(value).items():
        with problems.about(key):
            labels[qualified_name(key)] = label_value(given)
    problems.raise_if_any()
    return labels


def read_taints(value: object) -> list[dict[str, str]]:
    """Accepts Talos's `{key: "value:Effect"}`, kubectl's `key=value:Effect`, or the API's list of mappings."""
    entries = [value] if isinstance(value, dict) else values.items(value)
    problems, taints = Problems(), {}
    for key, taint_value, effect in (parts for entry in entries for parts in _taint_parts(entry)):
        with problems.about(str(key)):
            if effect not in EFFECTS:
                raise InvalidInput(f"the effect {effect!r} is not one of {', '.join(EFFECTS)}")
            taint = {"key": qualified_name(key), "value": label_value(taint_value), "effect": effect}
            taints[taint["key"], effect] = {name: part for name, part in taint.items() if part}
    problems.raise_if_any()
    return [taint for _, taint in sorted(taints.items())]


def label_value(value: object) -> str:
    written = "" if value is None else str(value).lower() if isinstance(value, bool) else values.text(value)
    if written and not re.fullmatch(_NAME_PART, written):
        raise InvalidInput(f"{written!r} is not a valid value: up to 63 letters, digits, -, _ or .")
    return written


LABELS = Kind(read_labels, {"type": "raw"})
TAINTS = Kind(read_taints, {"type": "raw"})
SUBNET = Kind(read_subnet)


def _taint_parts(entry: object) -> list[tuple[object, object, str]]:
    if not isinstance(entry, dict):
        head, _, effect = values.text(entry).rpartition(":")
        key, _, value = (head or effect).partition("=")
        return [(key, value, effect if head else "")]
    if "key" in entry and entry.keys() <= {"key", "value", "effect", "timeAdded"}:
        return [(entry["key"], entry.get("value"), str(entry.get("effect")))]
    split = {key: str(given).rpartition(":") for key, given in entry.items()}
    return [(key, value, effect) for key, (value, _, effect) in split.items()]
