"""Nodes that join by themselves: the rights of bootstrap tokens, and the approver of serving certificates."""

from __future__ import annotations

import inspect
from dataclasses import asdict, replace
from typing import Any

from ..._api import cluster_info, programs
from ..._api.joining import Joining
from ..._base import addresses, paths, wire
from ..._base.errors import InvalidInput
from ..._host import units
from ..._host.component import Component
from ..._host.files import HEADER, File
from ..._host.health import Health
from ..._host.leftovers import Leftover
from ..._pki.model import CLUSTER_CA, Certificate
from .. import csr_approver, steps
from ..csr_approver import SIGNER, Config, Policy
from ..site import Member, Site
from . import apiserver, netfilter, network, rbac

# The component. It tries the approver's files, and the timer runs for as long as it is active.
NAME = "boatyard-joining"
APPROVER = "boatyard-csr-approver"
_CLIENT = Certificate("csr-approver-client", "boatyard:csr-approver", ["client"], owner=APPROVER)
_CREDENTIALS = [paths.certificate(_CLIENT.name), paths.key(_CLIENT.name)]
_PROGRAM = f"{paths.RELEASES}/joining/csr_approver.py"
_CONFIG = f"{paths.KUBERNETES}/csr-approver.json"
_APPROVERS_OWN = Leftover(
    "joining",
    paths=_CREDENTIALS,
    units=[f"{APPROVER}.timer"],
    commands=[["systemctl", verb, f"{APPROVER}.service"] for verb in ("stop", "reset-failed")],
)


def certificates(site: Site) -> list[Certificate]:
    return [_CLIENT] if site.settings.joining.enabled else []


def published_programs() -> dict[str, str]:
    """The text of each program that a joining node takes from the cluster, by its path there."""
    return {network.PROGRAM: network.keeper_text(), netfilter.PROGRAM: netfilter.keeper_text()}


def is_untouched(site: Site) -> bool:
    """Off, with nothing left to remove."""
    return not site.settings.joining.enabled and NAME not in site.facts.components


def component(site: Site) -> Component:
    if not site.settings.joining.enabled:
        return Component(NAME)
    if CLUSTER_CA in site.settings.pki.remote_issuers:
        raise InvalidInput(
            "joining_enabled: the cluster CA's key is with pki_cfssl_url, so the controller manager cannot sign the "
            "certificates of joining nodes; turn one of the two off"
        )
    access = site.admin_access
    config = Config(access.server, access.ca_file, _CREDENTIALS[0], _CREDENTIALS[1], f"/run/{NAME}/logged")
    return Component(
        NAME,
        files=[
            *_units(site),
            File(_PROGRAM, inspect.getsource(csr_approver)),
            File(_CONFIG, wire.document({**asdict(config), "policy": asdict(policy(site))})),
        ],
        health=Health(command=["systemctl", "is-active", f"{APPROVER}.timer"], timeout=10),
        user=APPROVER,
        leftovers=[_APPROVERS_OWN],
    )


def policy(site: Site) -> Policy:
    settings, kube = site.settings, site.settings.kube
    hosts = sorted({*kube.control_plane_hosts, *settings.etcd_hosts})
    members = _reached(site, hosts)
    urls = [*(member.api_url for member in members), *settings.apiserver.etcd_servers]
    taken = {
        *(name for certificate in apiserver.certificates(site) for name in certificate.sans),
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


def rights(site: Site) -> list[dict[str, Any]]:
    """A node renews its client certificate by a right that every cluster has."""
    groups = [rbac.subject("Group", name) for name in site.settings.joining.token_groups]
    first_certificate = "system:certificates.k8s.io:certificatesigningrequests:nodeclient"
    approver, reader, api = _CLIENT.common_name, "boatyard:cluster-info", "certificates.k8s.io"
    approving = [
        rbac.rule("", ["nodes"], ["list"]),
        rbac.rule(api, ["certificatesigningrequests"], ["list"]),
        rbac.rule(api, ["certificatesigningrequests/approval"], ["update"]),
        rbac.rule(api, ["signers"], ["approve"], SIGNER),
    ]
    public, anyone = cluster_info.NAMESPACE, rbac.subject("User", "system:anonymous")
    # kube-proxy and the network of such a node have only its own credential. kube-proxy's rights cover both.
    follows = site.settings.proxy.enabled or site.settings.kube.network in ("routed", "flannel")
    nodes = [rbac.subject("Group", "system:nodes")] if follows else []
    return [
        rbac.binding("boatyard:node-proxier", "system:node-proxier", *nodes),
        rbac.binding("boatyard:node-bootstrap", "system:node-bootstrapper", *groups),
        rbac.binding("boatyard:node-bootstrap-approval", first_certificate, *groups),
        rbac.role(approver, approving),
        rbac.binding(approver, approver, rbac.subject("User", approver)),
        rbac.role(reader, [rbac.rule("", ["configmaps"], ["get"], cluster_info.NAME, programs.NAME)], public),
        rbac.binding(reader, reader, anyone, *groups, namespace=public),
    ]


def _joining(site: Site) -> Joining:
    kube = site.settings.kube
    approver = replace(component(site), pending=site.pending)
    # The same from every control plane, or they would undo each other's cluster-info.
    server = kube.api_endpoint or min(member.api_url for member in _reached(site, kube.control_plane_hosts))
    enabled = site.settings.joining.enabled
    return Joining(enabled, site.admin_access, server, rights(site), approver, list(published_programs().values()))


def _reached(site: Site, hosts: list[str]) -> list[Member]:
    return [site.member, *site.members_of(hosts)]


def _units(site: Site) -> list[File]:
    seconds = site.settings.joining.approval_seconds
    command = " ".join(units.quote(word) for word in (site.facts.python, "-I", _PROGRAM, _CONFIG))
    confined = [
        "Type=oneshot",
        f"User={APPROVER}",
        f"SyslogIdentifier={APPROVER}",
        "NoNewPrivileges=yes",
        "ProtectSystem=full",
        "ProtectHome=yes",
        "TimeoutStartSec=5min",
    ]
    texts = {
        f"{NAME}.service": [
            "[Unit]",
            "Description=Let nodes join by themselves",
            f"PartOf={units.TARGET}",
            f"Wants={APPROVER}.timer",
            "StartLimitIntervalSec=0",
            "\n[Service]",
            f"ExecStart={command} --check",
            "RemainAfterExit=yes",
            f"RuntimeDirectory={NAME}",
            *confined,
            "\n[Install]",
            f"WantedBy={units.TARGET}",
        ],
        f"{APPROVER}.service": [
            "[Unit]",
            "Description=Approve kubelets' serving certificates",
            f"After={NAME}.service",
            "StartLimitIntervalSec=0",
            "\n[Service]",
            f"ExecStart={command}",
            *confined,
            # A round that finds nothing new leaves no line in the journal.
            "LogLevelMax=notice",
            "SyslogLevel=notice",
        ],
        f"{APPROVER}.timer": [
            "[Unit]",
            "Description=Review kubelets' requests for serving certificates",
            f"PartOf={NAME}.service",
            "\n[Timer]",
            f"OnActiveSec={seconds}",
            f"OnUnitInactiveSec={seconds}",
            "AccuracySec=1",
        ],
    }
    return [File(f"{paths.UNITS}/{name}", HEADER + "\n".join(lines) + "\n") for name, lines in texts.items()]


STEPS: dict[str, steps.Step] = {"joining": steps.spec(_joining)}
