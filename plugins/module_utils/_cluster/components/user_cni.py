"""A CNI configuration of the user's. It has no process of its own, so it is among containerd's files."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._base import paths, wire
from ..._base.errors import InvalidInput
from ..._host.artifacts import Artifact
from ..._host.files import File
from .. import cni_config, releases
from ..site import Site

CONFIG = f"{paths.CNI_CONFIG}/10-boatyard-cni.conflist"
# The programs of the CNI release that are installed only on demand, with the series that each came in.
_OPTIONAL = {
    **dict.fromkeys(("dhcp", "host-device", "ipvlan", "macvlan", "ptp", "sbr", "static", "vlan", "vrf"), (1, 0)),
    "dummy": (1, 2),
    "tap": (1, 3),
}


def check(site: Site) -> None:
    network, given = site.settings.kube.network, site.settings.network.cni_config
    if network == "cni" and not given:
        raise InvalidInput("network_cni_config: kube_network is cni, so every node needs it")
    if network != "cni" and given:
        raise InvalidInput(f"network_cni_config: it is not used while kube_network is {network}; set that to cni")


def files(site: Site) -> list[File]:
    if site.settings.kube.network != "cni":
        return []
    content = wire.document(site.settings.network.cni_config)
    has_logins = re.search(r"password|token|secret|key\"", content, re.I)
    return [File(CONFIG, content, 0o600 if has_logins else 0o644, live=True)]


def plugins(site: Site) -> Artifact:
    """The CNI release, with the programs that the configuration names besides the usual ones."""
    options, release = site.settings.network, releases.cni(site)
    named = cni_config.programs(options.cni_config)
    more = [name for name, since in _OPTIONAL.items() if name in named and options.cni_version.series >= since]
    return replace(release, programs=list(dict.fromkeys(release.programs + more)))
