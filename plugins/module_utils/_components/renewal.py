"""The timer with which a host renews its components' certificates."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass

from .._agents import packer
from .._base import addresses, codec, flags, paths
from .._base.libraries import SYSTEM_PYTHON
from .._base.options import BOOLEAN, option
from .._host.component import Component
from .._host.files import File
from .._host.health import Health
from .._host.timers import Timer
from .._k8s.apply import Manifests
from .._k8s.client import Access
from .._pki.model import Certificate
from .._pki.renewal.config import HOST_USER, HOSTS, JOB, NAME, Config, rights
from . import balancer, flannel, kubelet, network, proxy
from .common.context import HostContext
from .common.definition import Definition, Hosts, component_step, spec_step

_CLIENT = "renewal-client"
_PROGRAM = f"{paths.RELEASES}/renewal/certificate_renewer.py"
_CONFIG = f"{paths.KUBERNETES}/renewal.json"
# The distribution's package of cryptography is for its own Python, which need not be Ansible's.
_PRELUDE = f"""\
import importlib.util, os, sys
if sys.executable != {SYSTEM_PYTHON!r} and not importlib.util.find_spec("cryptography"):
    os.execv({SYSTEM_PYTHON!r}, [{SYSTEM_PYTHON!r}, "-Iu", *sys.argv])
"""
# A worker's renewal takes three rounds, and Kubernetes deletes a signed request after an hour.
_ROUNDS_IN_A_LIFETIME, _LONGEST_PAUSE = 50, 600


@dataclass(frozen=True)
class RenewalOptions:
    enabled: bool = option(BOOLEAN, True, "Let the components' certificates renew themselves. False removes the timer.")


def certificates(context: HostContext) -> list[Certificate]:
    asks = context.settings.renewal.enabled and not (context.member.control_plane or context.joins)
    return [Certificate(_CLIENT, HOST_USER + context.member.name, ["client"], organizations=[HOSTS])] if asks else []


def agent_script() -> str:
    # The import is late, because machine-controller's plugins hold this file and have no cryptography.
    from .._agents import certificate_renewer

    return packer.pack(certificate_renewer, prelude=_PRELUDE)


def component(context: HostContext, own: list[Certificate]) -> Component:
    """Plans the renewal of the certificates `own`. A node that joins by itself has only those of its kubelet."""
    if context.joins or not context.settings.renewal.enabled:
        return Component(NAME)
    member, settings, timer = context.member, context.settings, _timer(context)
    direct = balancer.servers(context, NAME) if _calls_control_planes(context) else {}
    config = Config(
        node_name=member.name,
        issuers={item.name: item.issuer for item in own},
        servers=_servers(context, list(direct.values())),
        is_control_plane=member.control_plane,
        is_node=member.node is not None,
        is_only_control_plane=member.control_plane and len(settings.kube.control_plane_hosts) == 1,
        api_address=addresses.host_of(member.api_url),
        remote_issuers=settings.pki.remote_issuers,
        node_clients=[item.common_name for item in (proxy.CLIENT, network.CLIENT, flannel.CLIENT)],
    )
    upstreams = [] if member.node else [access.server for access in config.servers]
    return Component(
        NAME,
        files=[*timer.files, File(_PROGRAM, agent_script()), File(_CONFIG, codec.document(asdict(config)))],
        health=Health(command=timer.check_command, timeout=15, upstreams=upstreams, needed=min(1, len(upstreams))),
        stale_states=[timer.stale_state("renewal", [paths.certificate(_CLIENT), paths.key(_CLIENT)])],
        records={"servers": flags.joined(direct)},
    )


def _calls_control_planes(context: HostContext) -> bool:
    """Tells whether the host has no one address for the API. A dedicated etcd member has no balancer."""
    return not (context.member.node or context.settings.api_endpoint)


def _servers(context: HostContext, direct: list[str]) -> list[Access]:
    if context.member.control_plane:
        return [context.admin_access]
    if context.member.node:
        of_kubelet = kubelet.kubeconfig_of(context)
        urls, ca_file = [of_kubelet.server], of_kubelet.ca_file
    else:
        urls = direct if _calls_control_planes(context) else [context.settings.api_endpoint]
        ca_file = context.settings.kube.kubeconfig.ca_file or paths.CLUSTER_CA
    return [Access(url, ca_file, paths.certificate(_CLIENT), paths.key(_CLIENT)) for url in urls]


def _timer(context: HostContext) -> Timer:
    pause = round(min(context.settings.pki.days * 86400 / _ROUNDS_IN_A_LIFETIME, _LONGEST_PAUSE))
    return Timer(
        NAME,
        "Let certificates renew themselves",
        JOB,
        "Renew the certificates that are due",
        [context.facts.python, "-Iu", _PROGRAM, _CONFIG],
        schedule=[f"OnActiveSec={pause}", f"OnUnitInactiveSec={pause}"],
        settings=["TimeoutStartSec=15min"],
        may_fail_check=True,
    )


def warnings(context: HostContext) -> list[str]:
    remote = context.settings.pki.remote_issuers
    if not (remote and context.settings.renewal.enabled):
        return []
    return [
        f"pki_cfssl_url: the certificates of {', '.join(remote)} cannot renew themselves, since no host has the CA's "
        "key; run boatyard.kube.certificates on a schedule"
    ]


def definition(certificates_of: Callable[[HostContext], list[Certificate]]) -> Definition:
    """`certificates_of` returns the certificates of all a host's components, which only the registry knows."""

    def planner(context: HostContext) -> Component:
        return component(context, [] if context.joins else certificates_of(context))

    return Definition(
        role="renewal",
        options=RenewalOptions,
        hosts=Hosts.ALL,
        steps={
            "renewal_rights": spec_step(
                "manifests", lambda context: Manifests(context.admin_access, rights()), always_on=Hosts.PRIMARY
            ),
            "renewal": component_step(planner),
        },
        component=planner,
        certificates=certificates,
        warnings=warnings,
    )
