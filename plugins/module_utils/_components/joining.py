"""Nodes that join by themselves: the rights of bootstrap tokens, and the approver of serving certificates."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, replace
from typing import Any

from .._agents import csr_approver, packer
from .._agents.csr_approver import SIGNER, Config, Policy
from .._base import addresses, codec, paths, values
from .._base.errors import InvalidInput
from .._base.options import BOOLEAN, Kind, list_of, number, option
from .._host.component import Component
from .._host.files import File
from .._host.timers import Timer
from .._joining import bootstrap_tokens, cluster_info, published_agents
from .._joining.joining import Joining
from .._k8s import rbac
from .._pki.model import CLUSTER_CA, Certificate
from . import apiserver, netfilter, network
from .common.context import HostContext, Member
from .common.definition import Definition, Hosts, spec_step
from .common.options import CIDRS

NAME = "boatyard-joining"
APPROVER = "boatyard-csr-approver"
_CLIENT = Certificate("csr-approver-client", "boatyard:csr-approver", ["client"], owner=APPROVER)
_CREDENTIALS = [paths.certificate(_CLIENT.name), paths.key(_CLIENT.name)]
_PROGRAM = f"{paths.RELEASES}/joining/csr_approver.py"
_CONFIG = f"{paths.KUBERNETES}/csr-approver.json"


def _name_pattern(value: object) -> str:
    pattern = values.text(value).lower().rstrip(".")
    if not re.fullmatch(r"[-a-z0-9*]+(?:\.[-a-z0-9*]+)*", pattern):
        raise InvalidInput(f"{value!r} is not a DNS name in which * stands for any part of one label")
    return re.sub(r"\*+", "*", pattern)


@dataclass(frozen=True)
class JoiningOptions:
    enabled: bool = option(
        BOOLEAN, False, "Let nodes join with a bootstrap token. Anyone can then read the API's address and CA."
    )
    token_groups: list[str] = option(
        list_of(Kind(bootstrap_tokens.group)),
        [bootstrap_tokens.NODE_GROUP],
        "The groups of the tokens that may join a node.",
    )
    allowed_names: list[str] = option(
        list_of(Kind(_name_pattern)),
        [],
        "The DNS names that a kubelet's serving certificate may have, where C(*) stands for any part of one label. "
        "By default only its node's name.",
    )
    allowed_cidrs: list[addresses.Network] = option(
        CIDRS,
        [],
        "The ranges that its addresses must lie in. By default the control planes' subnets.",
    )
    approval_seconds: int = option(number(1, 3600), 10, "How often requests for serving certificates are reviewed.")


def certificates(context: HostContext) -> list[Certificate]:
    return [_CLIENT] if context.settings.joining.enabled else []


def published_programs() -> dict[str, str]:
    """Returns the text of each program that a joining node takes from the cluster, by its path on the node."""
    return {network.PROGRAM: network.agent_script(), netfilter.PROGRAM: netfilter.agent_script()}


def is_untouched(context: HostContext) -> bool:
    """Tells whether joining is off and nothing of it is left to remove."""
    return not context.settings.joining.enabled and NAME not in context.facts.components


def component(context: HostContext) -> Component:
    if not context.settings.joining.enabled:
        return Component(NAME)
    if CLUSTER_CA in context.settings.pki.remote_issuers:
        raise InvalidInput(
            "joining_enabled: the cluster CA's key is with pki_cfssl_url, so the controller manager cannot sign the "
            "certificates of joining nodes; turn one of the two off"
        )
    access, timer = context.admin_access, _timer(context)
    config = Config(access.server, access.ca_file, _CREDENTIALS[0], _CREDENTIALS[1], f"/run/{NAME}/logged")
    return Component(
        NAME,
        files=[
            *timer.files,
            File(_PROGRAM, packer.pack(csr_approver)),
            File(_CONFIG, codec.document({**asdict(config), "policy": asdict(policy(context))})),
        ],
        health=timer.health,
        user=APPROVER,
        stale_states=[timer.stale_state("joining", _CREDENTIALS)],
    )


def policy(context: HostContext) -> Policy:
    settings, kube = context.settings, context.settings.kube
    hosts = sorted({*kube.control_plane_hosts, *settings.etcd_hosts})
    members = _reached(context, hosts)
    urls = [*(member.api_url for member in members), *settings.apiserver.etcd_servers]
    taken = {
        *(name for certificate in apiserver.certificates(context) for name in certificate.sans),
        *(name for member in members for name in (member.name, *member.ips)),
        *map(addresses.host_of, urls),
        # A control plane that was not reached is also protected by its Node.
        *hosts,
    }
    subnets = {subnet for member in members if member.control_plane for subnet in member.subnets}
    return Policy(
        allowed_names=settings.joining.allowed_names,
        allowed_cidrs=[str(cidr) for cidr in settings.joining.allowed_cidrs] or sorted(subnets),
        reserved_names=sorted({name.lower().rstrip(".") for name in taken if not addresses.is_address(name)}),
        reserved_domains=["localhost", "svc", f"svc.{kube.domain}", f"pod.{kube.domain}"],
        reserved_cidrs=[*sorted(filter(addresses.is_address, taken)), *map(str, kube.service_cidrs + kube.pod_cidrs)],
    )


def rights(context: HostContext) -> list[dict[str, Any]]:
    """Returns the RBAC objects for joining. Every cluster already lets a node renew its client certificate."""
    groups = [rbac.subject("Group", name) for name in context.settings.joining.token_groups]
    first_certificate = "system:certificates.k8s.io:certificatesigningrequests:nodeclient"
    approver, reader, api = _CLIENT.common_name, "boatyard:cluster-info", "certificates.k8s.io"
    approving = [
        rbac.rule("", ["nodes"], ["list"]),
        rbac.rule(api, ["certificatesigningrequests"], ["list"]),
        rbac.rule(api, ["certificatesigningrequests/approval"], ["update"]),
        rbac.rule(api, ["signers"], ["approve"], SIGNER),
    ]
    public, anyone = cluster_info.NAMESPACE, rbac.subject("User", "system:anonymous")
    # On a joined node, kube-proxy and the network use the kubelet's credential. kube-proxy's role covers both.
    follows = context.settings.proxy.enabled or context.settings.kube.network in ("routed", "flannel")
    nodes = [rbac.subject("Group", "system:nodes")] if follows else []
    return [
        rbac.binding("boatyard:node-proxier", "system:node-proxier", *nodes),
        rbac.binding("boatyard:node-bootstrap", "system:node-bootstrapper", *groups),
        rbac.binding("boatyard:node-bootstrap-approval", first_certificate, *groups),
        rbac.role(approver, approving),
        rbac.binding(approver, approver, rbac.subject("User", approver)),
        rbac.role(reader, [rbac.rule("", ["configmaps"], ["get"], cluster_info.NAME, published_agents.NAME)], public),
        rbac.binding(reader, reader, anyone, *groups, namespace=public),
    ]


def _joining(context: HostContext) -> Joining:
    kube, endpoint = context.settings.kube, context.settings.api_endpoint
    approver = replace(component(context), pending=context.pending)
    # Every control plane must choose the same URL, or they would undo each other's cluster-info.
    server = endpoint or min(member.api_url for member in _reached(context, kube.control_plane_hosts))
    enabled = context.settings.joining.enabled
    return Joining(
        enabled, context.admin_access, server, rights(context), approver, list(published_programs().values())
    )


def _reached(context: HostContext, hosts: list[str]) -> list[Member]:
    return [context.member, *context.members_of(hosts)]


def _timer(context: HostContext) -> Timer:
    seconds = context.settings.joining.approval_seconds
    return Timer(
        NAME,
        "Let nodes join by themselves",
        APPROVER,
        "Approve kubelets' serving certificates",
        [context.facts.python, "-I", _PROGRAM, _CONFIG],
        schedule=[f"OnActiveSec={seconds}", f"OnUnitInactiveSec={seconds}"],
        settings=[f"User={APPROVER}", "ProtectSystem=full", "ProtectHome=yes", "TimeoutStartSec=5min"],
    )


DEFINITION = Definition(
    role="joining",
    options=JoiningOptions,
    hosts=Hosts.CONTROL_PLANES,
    steps={"joining": spec_step("joining", _joining, is_idle=is_untouched)},
    component=component,
    certificates=certificates,
)
