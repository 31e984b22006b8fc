"""etcd."""

from __future__ import annotations

from ..._base import addresses, flags, paths
from ..._base.errors import InvalidInput
from ..._base.versions import Version, version
from ..._host import units
from ..._host.component import Component
from ..._host.files import Folder
from ..._host.health import Health
from ..._pki.model import ETCD_CA, Certificate
from .. import releases
from ..site import Site
from . import common

USER = "etcd"
_HEALTH_CLIENT = "etcd/healthcheck-client"
# It reads these for every connection.
_RELOADED = ("cert-file", "key-file", "peer-cert-file", "peer-key-file")


def certificates(site: Site) -> list[Certificate]:
    name, both = site.member.name, ["server", "client"]
    sans = [name, *site.member.ips, *common.LOOPBACK, *site.settings.etcd.extra_sans]
    return [
        Certificate("etcd/server", name, both, ETCD_CA, sans=sans, owner=USER),
        Certificate("etcd/peer", name, both, ETCD_CA, sans=sans, owner=USER),
        Certificate(_HEALTH_CLIENT, "kube-etcd-healthcheck-client", ["client"], ETCD_CA),
    ]


def parse_members(initial_cluster: str) -> dict[str, str]:
    return dict(entry.split("=", 1) for entry in initial_cluster.split(",") if entry)


def members(site: Site) -> dict[str, str]:
    """Each member's peer URL. Once founded, the cluster itself says, so a member that is down changes nothing."""
    for survey in map(site.survey_of, site.settings.etcd_hosts):
        if survey and survey.facts and survey.facts.etcd_members:
            return parse_members(survey.facts.etcd_members)
    found = [site.member_of(host) for host in site.settings.etcd_hosts] or [site.member]
    return dict(sorted((member.name, member.etcd_peer_url) for member in found))


def client_urls(site: Site) -> list[str]:
    """An API server with a member on its own host uses only that one."""
    if site.member.etcd:
        return [f"https://127.0.0.1:{site.member.etcd_client_port}"]
    surveys = [survey for survey in map(site.survey_of, site.settings.etcd_hosts) if survey]
    port = next((survey.member.etcd_client_port for survey in surveys if survey.member), site.member.etcd_client_port)
    return [f"https://{addresses.host_port(addresses.host_of(url), port)}" for url in members(site).values()]


def component(site: Site) -> Component:
    if not site.member.etcd and site.settings.apiserver.etcd_servers:
        return Component("etcd")
    options, member, cluster = site.settings.etcd, site.member, members(site)
    artifact, release = releases.etcd(site), releases.etcd_version(site)
    if options.feature_gates and release.series < (3, 6):
        raise InvalidInput(f"etcd_feature_gates: etcd {release} has none; they came with 3.6")
    _check_data(site, release)
    local, public = (f"https://{addresses.host_port(ip, options.client_port)}" for ip in ("127.0.0.1", member.ips[0]))
    own = {
        "advertise-client-urls": public,
        "cert-file": paths.certificate("etcd/server"),
        "client-cert-auth": True,
        "data-dir": options.data_dir,
        "feature-gates": flags.joined(options.feature_gates),
        "initial-advertise-peer-urls": member.etcd_peer_url,
        "initial-cluster": flags.joined(cluster),
        "key-file": paths.key("etcd/server"),
        "listen-client-urls": f"{local},{public}",
        "listen-peer-urls": member.etcd_peer_url,
        "log-level": "debug" if common.verbosity(site, options.verbosity) >= 4 else "info",
        "name": member.name,
        "peer-cert-file": paths.certificate("etcd/peer"),
        "peer-client-cert-auth": True,
        "peer-key-file": paths.key("etcd/peer"),
        "peer-trusted-ca-file": paths.certificate(ETCD_CA),
        "snapshot-count": 10000,
        "trusted-ca-file": paths.certificate(ETCD_CA),
    }
    args = flags.render(own, options.extra_args)
    peers = [url for name, url in cluster.items() if name != member.name]
    identity = paths.certificate(_HEALTH_CLIENT), paths.key(_HEALTH_CLIENT)
    mounted = ["[Unit]", f"RequiresMountsFor={units.quote(options.data_dir)}"]
    return Component(
        "etcd",
        files=[units.service("etcd", [artifact.program("etcd"), *args], user=USER, settings=mounted)],
        health=Health(f"{local}/health", *identity, timeout=180, upstreams=peers, needed=len(cluster) // 2),
        inputs=common.input_files(args, _RELOADED),
        rolling=True,
        folders=[Folder(options.data_dir, 0o700, USER)],
        downloads=releases.downloads(site, artifact),
        links={f"{paths.COMMANDS}/{name}": artifact.program(name) for name in ("etcdctl", "etcdutl")},
        user=USER,
        epoch=f"etcd {release.major}.{release.minor}",
    )


def _check_data(site: Site, release: Version) -> None:
    facts, folder = site.facts, site.settings.etcd.data_dir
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
