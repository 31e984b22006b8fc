"""etcd."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from .._base import addresses, flags, paths
from .._base.errors import InvalidInput, Problems
from .._base.options import GATES, PATH, PORT, TEXTS, Kind, option
from .._base.versions import Version, at_least, version
from .._etcd import etcdctl, space
from .._etcd import member as etcd_member
from .._etcd.client import IDENTITY, PEER, SERVER, Peer
from .._host import units
from .._host.component import Component
from .._host.files import File, Folder
from .._host.health import Health
from .._pki.model import ETCD_CA, ETCD_CLIENT_NAME, Certificate
from .common import credentials, etcd_checks, host_files, immutable_settings, metrics, programs, releases
from .common.context import HostContext, Member
from .common.definition import Definition, Hosts, Requirements, completed, spec_step
from .common.options import SANS, DaemonOptions
from .etcd_snapshots import SnapshotOptions

USER = "etcd"
_QUOTA_FLAG = "quota-backend-bytes"
# etcd reads the files of these flags for every connection.
_RELOADED = ("cert-file", "key-file", "peer-cert-file", "peer-key-file")


@dataclass(frozen=True)
class EtcdOptions(SnapshotOptions, DaemonOptions):
    version: Version | None = option(
        Kind(partial(at_least, oldest=(3, 5))),
        None,
        "The etcd release. By default the running one, or that of C(kube_version).",
    )
    feature_gates: dict[str, bool] = option(GATES, {}, "etcd's own feature gates, from etcd 3.6.")
    data_dir: str = option(PATH, "/var/lib/etcd", "Where the data is.")
    client_port: int = option(PORT, 2379, "The port for API servers.")
    peer_port: int = option(PORT, 2380, "The port for other members.")
    quota: int | None = option(
        Kind(space.read_quota), None, "The most that the database may hold, such as V(4GiB). By default etcd's 2 GiB."
    )
    rejoin: list[str] = option(
        TEXTS, [], "Members, by node name, that join anew if they are unhealthy. Their old data is kept aside."
    )
    extra_sans: list[str] = option(SANS, [], "More names and addresses for its certificates.")


def certificates(context: HostContext) -> list[Certificate]:
    name, both = context.member.name, ["server", "client"]
    sans = [name, *context.member.ips, *programs.LOOPBACK, *context.settings.etcd.extra_sans]
    return [
        Certificate(SERVER, name, both, ETCD_CA, sans=sans, owner=USER),
        Certificate(PEER, name, both, ETCD_CA, sans=sans, owner=USER),
        Certificate(IDENTITY, ETCD_CLIENT_NAME, ["client"], ETCD_CA),
    ]


def _planned(context: HostContext) -> list[Member]:
    """Returns the inventory's members that were reached."""
    return context.members_of(context.settings.etcd_hosts) or [context.member]


def _running(context: HostContext) -> list[Peer]:
    return etcd_checks.members_in(context.states_of(context.settings.etcd_hosts))


def _peer_urls(context: HostContext) -> list[str]:
    """Returns all peer URLs. A member that is down stays among them, so that its absence changes no file."""
    return sorted({*(item.etcd_peer_url for item in _planned(context)), *(peer.peer_url for peer in _running(context))})


def client_urls(context: HostContext) -> list[str]:
    """An API server with a member on its own host uses only that one."""
    if context.member.etcd:
        return [f"https://127.0.0.1:{context.member.etcd_client_port}"]
    port = _planned(context)[0].etcd_client_port
    return [f"https://{addresses.host_port(addresses.host_of(url), port)}" for url in _peer_urls(context)]


def member(context: HostContext) -> etcd_member.Member:
    settings, own = context.settings, context.member
    founded = etcd_checks.is_founded(context.states_of([*settings.etcd_hosts, *settings.kube.control_plane_hosts]))
    founders = [] if founded else [context.member_of(host) for host in settings.etcd_hosts] or [own]
    states = context.states_of(settings.etcd_hosts)
    emptied = [
        state.member.etcd_peer_url
        for state in states
        if state.member and state.facts and not (state.facts.etcd_data_dir or state.etcd)
    ]
    return etcd_member.Member(
        completed(context, component(context), (*immutable_settings.IDENTITY, immutable_settings.PEER_PORT)),
        own.name,
        own.etcd_peer_url,
        settings.etcd.data_dir,
        others=[url for url in _peer_urls(context) if url != own.etcd_peer_url],
        lost=[peer.id for peer in _running(context) if peer.started and peer.peer_url in emptied],
        founders={founder.name: founder.etcd_peer_url for founder in founders},
        in_quorum=[state.member.etcd_peer_url for state in states if state.member and state.etcd_healthy],
        rejoin=own.name in settings.etcd.rejoin,
        etcdctl_script=_etcdctl_script(context),
    )


def _local_url(context: HostContext) -> str:
    return f"https://127.0.0.1:{context.settings.etcd.client_port}"


def _etcdctl_script(context: HostContext) -> File:
    artifact = releases.etcd(context)
    return etcdctl.script(f"{artifact.folder}/etcdctl", artifact.program("etcdctl"), _local_url(context))


def component(context: HostContext) -> Component:
    if not context.member.etcd and context.settings.apiserver.etcd_servers:
        return Component("etcd")
    options, member = context.settings.etcd, context.member
    artifact, release = releases.etcd(context), releases.etcd_version(context)
    if options.feature_gates and release.series < (3, 6):
        raise InvalidInput(f"etcd_feature_gates: etcd {release} has none; they came with 3.6")
    if options.quota and _QUOTA_FLAG in options.extra_args:
        raise InvalidInput(f"etcd_quota: {_QUOTA_FLAG} in etcd_extra_args would override it; keep one of the two")
    _check_data(context, release)
    local, public = _local_url(context), f"https://{addresses.host_port(member.ips[0], options.client_port)}"
    own = {
        "advertise-client-urls": public,
        "cert-file": paths.certificate(SERVER),
        "client-cert-auth": True,
        "data-dir": options.data_dir,
        "feature-gates": flags.joined(options.feature_gates),
        "initial-advertise-peer-urls": member.etcd_peer_url,
        "key-file": paths.key(SERVER),
        "listen-client-urls": f"{local},{public}",
        "listen-peer-urls": member.etcd_peer_url,
        "log-level": "debug" if programs.verbosity(context, options.verbosity) >= 4 else "info",
        "name": member.name,
        "peer-cert-file": paths.certificate(PEER),
        "peer-client-cert-auth": True,
        "peer-key-file": paths.key(PEER),
        "peer-trusted-ca-file": paths.certificate(ETCD_CA),
        _QUOTA_FLAG: options.quota or "",
        "snapshot-count": 10000,
        "trusted-ca-file": paths.certificate(ETCD_CA),
        **metrics.etcd_flags(context),
    }
    args = flags.render(own, options.extra_args)
    peers = [url for url in _peer_urls(context) if url != member.etcd_peer_url]
    voters = sum(not peer.learner for peer in _running(context)) or len(context.settings.etcd_hosts)
    identity = paths.certificate(IDENTITY), paths.key(IDENTITY)
    settings = [
        "Environment=ETCD_INITIAL_CLUSTER_STATE=existing",
        f"EnvironmentFile=-{etcd_member.FIRST_START}",
        *programs.log_settings(args),
        *("[Unit]", f"RequiresMountsFor={units.quote(options.data_dir)}"),
    ]
    # A member listens only once a quorum has let it in. A learner answers no other kind of read.
    url = f"{local}/health?serializable=true&exclude=NOSPACE"
    metrics_urls = metrics.urls(metrics.of_etcd(context))
    service = units.service("etcd", [artifact.program("etcd"), *args], user=USER, settings=settings)
    planned = Component(
        "etcd",
        files=[service, *host_files.of_role(context, "etcd")],
        health=Health(url, *identity, timeout=180, upstreams=peers, needed=voters // 2, metrics_urls=metrics_urls),
        inputs=programs.input_files(args, _RELOADED),
        log_folders=programs.log_folders(args),
        rolling=True,
        folders=[Folder(options.data_dir, 0o700, USER)],
        downloads=releases.downloads(context, artifact),
        links=context.command_links({"etcdctl": _etcdctl_script(context).path, "etcdutl": artifact.program("etcdutl")}),
        user=USER,
        records={
            "client_url": local,
            "peer_url": member.etcd_peer_url,
            "data_dir": options.data_dir,
            # A reset must find the snapshots also after their timer was turned off.
            "snapshot_dir": options.snapshot_dir,
        },
        epoch=f"etcd {release.major}.{release.minor}",
    )
    return credentials.loaded(context, planned, [paths.key(SERVER), paths.key(PEER)])


def _check_data(context: HostContext, release: Version) -> None:
    facts, folder = context.facts, context.settings.etcd.data_dir
    if facts.etcd_data_dir not in ("", folder):
        raise InvalidInput(
            f"etcd_data_dir: the data is in {facts.etcd_data_dir}, so etcd would start empty in {folder}; "
            "stop etcd and move the data first"
        )
    if facts.etcd_version and not 0 <= release.minor - version(facts.etcd_version).minor <= 1:
        raise InvalidInput(
            f"etcd_version: {release} cannot open the data of {facts.etcd_version}; "
            "etcd moves only up, one minor version at a time"
        )


def requirements(context: HostContext) -> Requirements:
    options = context.settings.etcd
    for_metrics = metrics.listeners(metrics.of_etcd(context), "etcd")
    return Requirements(listeners={options.client_port: "etcd", options.peer_port: "etcd", **for_metrics})


def _check_metrics_ports(context: HostContext, problems: Problems) -> None:
    """Preflight takes all ports of a component that is installed for its own, but these may be new to it."""
    facts, options = context.facts, context.settings.etcd
    # The plan of the component reports a flag that cannot be read.
    with suppress(InvalidInput):
        for port in (endpoint.port for endpoint in metrics.of_etcd(context)):
            if port in (options.client_port, options.peer_port):
                problems.add(
                    f"kube_metrics_address: etcd has port {port} for its clients or peers; "
                    f"give its metrics another with {metrics.ETCD_FLAG} in etcd_extra_args"
                )
            elif "etcd" in facts.components and port in facts.listening and port not in facts.etcd_ports:
                problems.add(f"another program listens on port {port}, which etcd needs; stop it")


DEFINITION = Definition(
    role="etcd",
    options=EtcdOptions,
    hosts=Hosts.ETCD,
    steps={"etcd": spec_step("etcd_member", member)},
    component=component,
    certificates=certificates,
    requirements=requirements,
    check=_check_metrics_ports,
    opens_files_as=USER,
)
