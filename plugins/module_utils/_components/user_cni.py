"""A CNI configuration of the user's. It has no process of its own, so it is among containerd's files."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from .._base import codec, paths, values
from .._base.errors import InvalidInput, Problems
from .._base.options import list_of, one_of
from .._host.artifacts import Artifact
from .._host.files import File
from .common import releases
from .common.context import HostContext

_VERSIONS = ("0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")
CONFIG = f"{paths.CNI_CONFIG}/10-boatyard-cni.conflist"
# These programs of the CNI release are installed only on demand. Each has the series that introduced it.
_OPTIONAL = {
    **dict.fromkeys(("dhcp", "host-device", "ipvlan", "macvlan", "ptp", "sbr", "static", "vlan", "vrf"), (1, 0)),
    "dummy": (1, 2),
    "tap": (1, 3),
}
PLUGINS = list_of(one_of(*releases.CNI_PLUGINS, *_OPTIONAL))


def read(value: object) -> dict[str, Any]:
    """Returns the configuration as a list of plugins, even if a single plugin's configuration was given."""
    config, problems = values.mapping(_parsed(value) if isinstance(value, str) else value), Problems()
    if not config:
        return {}
    if "plugins" not in config and "type" in config:
        head: dict[str, Any] = {key: config.pop(key) for key in ("cniVersion", "name") if key in config}
        config = {**head, "plugins": [config]}
    if config.get("cniVersion") not in _VERSIONS:
        problems.add(f"cniVersion must be one of {', '.join(_VERSIONS)}")
    if not _is_name(config.get("name")):
        problems.add("name must be the network's name, of letters, digits, _, . and -")
    plugins = config.get("plugins")
    if not isinstance(plugins, list) or not plugins:
        problems.add("it needs plugins, a list with at least one entry, or the type of a single plugin")
    for position, plugin in enumerate(plugins if isinstance(plugins, list) else [], 1):
        if not isinstance(plugin, dict) or not _is_name(plugin.get("type")):
            problems.add(f"plugin {position} needs a type, the name of a program in /opt/cni/bin")
        elif (ipam := plugin.get("ipam")) and not (isinstance(ipam, dict) and _is_name(ipam.get("type"))):
            problems.add(f"the ipam of plugin {position} needs a type, such as host-local")
    problems.raise_if_any()
    return config


def programs(config: dict[str, Any]) -> set[str]:
    """Returns every plugin type that the configuration names, including those that a plugin delegates to."""
    found, pending = set(), list(config.get("plugins", []))
    while pending:
        item = pending.pop()
        if isinstance(item, dict) and isinstance(item.get("type"), str):
            found.add(item["type"])
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else []
    return found


def _parsed(text: str) -> object:
    try:
        return json.loads(text.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        raise InvalidInput(f"it is neither a mapping nor JSON text: {error.msg}, at line {error.lineno}") from None
    except (RecursionError, ValueError):
        raise InvalidInput("it is nested too deeply, or has a number that is too long") from None


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", value))


def check(context: HostContext) -> None:
    network, given = context.settings.kube.network, context.settings.network.cni_config
    release = context.settings.network.cni_version
    for name in context.settings.network.cni_plugins:
        if release.series < _OPTIONAL.get(name, (0, 0)):
            raise InvalidInput(f"network_cni_plugins: the release {release} has no {name}; raise network_cni_version")
    if network == "cni" and not given:
        raise InvalidInput("network_cni_config: kube_network is cni, so every node needs it")
    if network != "cni" and given:
        raise InvalidInput(f"network_cni_config: it is not used while kube_network is {network}; set that to cni")


def files(context: HostContext) -> list[File]:
    if context.settings.kube.network != "cni":
        return []
    content = codec.document(context.settings.network.cni_config)
    has_logins = re.search(r"password|token|secret|key\"", content, re.I)
    return [File(CONFIG, content, 0o600 if has_logins else 0o644, live=True)]


def plugins(context: HostContext) -> Artifact:
    """Returns the CNI release, with the usual programs and those that the variables name."""
    options, release = context.settings.network, releases.cni(context)
    named = programs(options.cni_config).union(options.cni_plugins)
    more = [name for name, since in _OPTIONAL.items() if name in named and options.cni_version.series >= since]
    return replace(release, programs=list(dict.fromkeys(release.programs + more)))
