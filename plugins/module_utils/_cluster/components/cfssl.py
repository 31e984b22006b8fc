"""A cfssl server: multirootca, with one CA for each of the cluster's."""

from __future__ import annotations

from contextlib import suppress

from ..._base import addresses, wire
from ..._base.errors import InvalidInput
from ..._host import units
from ..._host.component import Component
from ..._host.files import HEADER, File
from ..._host.health import Health
from ..._host.trial import Preparation
from ..._pki.cfssl_keys import ServerKeys
from ..._pki.model import AUTHORITIES, CLUSTER_CA, ETCD_CA, FRONT_PROXY_CA, Certificate
from .. import releases, steps
from ..cfssl_options import CfsslOptions
from ..site import Site
from . import common, host

NAME = USER = "cfssl"
FOLDER = "/etc/boatyard-cfssl"
# multirootca refuses a label with a hyphen.
LABELS = {"kubernetes": CLUSTER_CA, "etcd": ETCD_CA, "front_proxy": FRONT_PROXY_CA}
_OWNER = f"root:{USER}"
_SERVING, _SERVING_CA = "tls", "tls-ca"
# It answers no GET, and it starts even if it could not load a CA.
_PROBE = """
import http.client, json, ssl, sys
address, ca_file, *labels = sys.argv[1:]
for label in labels:
    connection = http.client.HTTPSConnection(address, timeout=3, context=ssl.create_default_context(cafile=ca_file))
    connection.request("POST", "/api/v1/cfssl/info", json.dumps({"label": label}))
    if not json.load(connection.getresponse())["success"]:
        raise AssertionError(label)
"""


def preparation(site: Site) -> Preparation:
    _options(site)
    return Preparation(releases.downloads(site, releases.cfssl(site)), [], host.package_manager(site))


def keys(site: Site, folder: str = FOLDER) -> ServerKeys:
    options = _options(site)
    sans = [site.member.name, *site.member.ips, *common.LOOPBACK, *options.extra_sans]
    with suppress(InvalidInput):
        sans.append(addresses.dns_name(site.facts.hostname))
    sans += [addresses.reachable_at(options.bind_address)] if options.bind_address else []
    serving = Certificate(
        _SERVING,
        NAME,
        ["server"],
        _SERVING_CA,
        sans=list(dict.fromkeys(sans)),
        owner=_OWNER,
        algorithm=options.key_algorithm,
        days=options.certificate_days,
    )
    authorities = {label: AUTHORITIES[name] for label, name in LABELS.items()}
    manager = host.package_manager(site)
    return ServerKeys(folder, authorities, serving, options.ca_days, manager, site.proxy_environment())


def configuration(options: CfsslOptions, folder: str = FOLDER) -> list[File]:
    def profile(*usages: str) -> dict[str, object]:
        expiry = f"{options.certificate_days * 24}h"
        return {"auth_key": "token", "expiry": expiry, "usages": ["digital signature", "key encipherment", *usages]}

    server, client = "server auth", "client auth"
    profiles = {"server": profile(server), "client": profile(client), "peer": profile(server, client)}
    policy = {
        "auth_keys": {"token": {"type": "standard", "key": options.token}},
        "signing": {"default": profile(client), "profiles": profiles},
    }
    roots = "".join(
        f"\n[ {label} ]\nprivate = file://{folder}/{label}.key\ncertificate = {folder}/{label}.crt\n"
        f"config = {folder}/policy.json\n"
        for label in LABELS
    )
    return [
        File(f"{folder}/policy.json", wire.document(policy), 0o640, _OWNER),
        File(f"{folder}/roots", HEADER + roots),
    ]


def arguments(options: CfsslOptions, folder: str = FOLDER) -> list[str]:
    return [
        f"-a={addresses.host_port(options.bind_address, options.port)}",
        f"-roots={folder}/roots",
        f"-tls-cert={folder}/{_SERVING}.crt",
        f"-tls-key={folder}/{_SERVING}.key",
    ]


def component(site: Site) -> Component:
    options, artifact = _options(site), releases.cfssl(site)
    address = addresses.host_port(addresses.reachable_at(options.bind_address or "0.0.0.0"), options.port)
    command = [artifact.program("multirootca"), *arguments(options)]
    settings = ["AmbientCapabilities=CAP_NET_BIND_SERVICE"] if options.port < 1024 else []
    return Component(
        NAME,
        files=[units.service(NAME, command, user=USER, settings=settings), *configuration(options)],
        health=Health(
            command=[site.facts.python, "-I", "-c", _PROBE, address, f"{FOLDER}/{_SERVING_CA}.crt", *LABELS], timeout=30
        ),
        inputs=[f"{FOLDER}/{name}.{extension}" for name in (*LABELS, _SERVING) for extension in ("crt", "key")],
        downloads=releases.downloads(site, artifact),
        user=USER,
    )


def _options(site: Site) -> CfsslOptions:
    if not site.settings.cfssl.token:
        raise InvalidInput(
            "cfssl_token is required: make one with `openssl rand -hex 32`, and keep it in Ansible Vault"
        )
    return site.settings.cfssl


STEPS: dict[str, steps.Step] = {
    "cfssl_downloads": steps.spec(preparation),
    "cfssl_keys": steps.spec(keys),
    "cfssl": steps.component(component),
}
