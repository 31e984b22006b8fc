"""A cfssl server: multirootca, with one CA for each of the cluster's."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from .._base import addresses, codec
from .._base.errors import InvalidInput
from .._base.options import ADDRESS, PORT, Kind, number, one_of, option
from .._base.versions import Version
from .._host import units
from .._host.artifacts import ArtifactsSpec
from .._host.component import Component
from .._host.files import HEADER, File
from .._host.health import Health
from .._pki.cfssl import read_token
from .._pki.cfssl_keys import ServerKeys
from .._pki.model import ALGORITHMS, AUTHORITIES, CLUSTER_CA, ETCD_CA, FRONT_PROXY_CA, Certificate
from .common import programs, releases
from .common.context import HostContext
from .common.definition import Definition, Hosts, component_step, spec_step
from .common.options import RELEASE, SANS, SECRET

MIN_TOKEN_DIGITS = 32
NAME = USER = "cfssl"
FOLDER = "/etc/boatyard-cfssl"
# multirootca refuses a label with a hyphen.
LABELS = {"kubernetes": CLUSTER_CA, "etcd": ETCD_CA, "front_proxy": FRONT_PROXY_CA}
_OWNER = f"root:{USER}"
_SERVING, _SERVING_CA = "tls", "tls-ca"
# The probe asks for each CA by POST, because multirootca answers no GET and starts even if it could not load a CA.
_PROBE = """
import http.client, json, ssl, sys
address, ca_file, *labels = sys.argv[1:]
for label in labels:
    connection = http.client.HTTPSConnection(address, context=ssl.create_default_context(cafile=ca_file))
    connection.request("POST", "/api/v1/cfssl/info", json.dumps({"label": label}))
    if not json.load(connection.getresponse())["success"]:
        raise AssertionError(label)
"""


def _token(value: object) -> str:
    token = read_token(value)
    if len(token) < MIN_TOKEN_DIGITS:
        raise InvalidInput(f"it could be guessed; use at least {MIN_TOKEN_DIGITS} digits, from `openssl rand -hex 32`")
    return token


@dataclass(frozen=True)
class CfsslOptions:
    token: str = option(
        Kind(_token, SECRET.spec),
        "",
        "The API token, 32 or more hexadecimal digits. The role needs it. Its holder can have anything signed.",
    )
    version: Version = option(RELEASE, "1.6.5", "The release of cfssl.")
    bind_address: str = option(ADDRESS, "", "The address to listen on. By default all of both families.")
    port: int = option(PORT, 8888, "The port to listen on.")
    extra_sans: list[str] = option(SANS, [], "Names and addresses that clients use, besides the host's own.")
    key_algorithm: str = option(one_of(*ALGORITHMS), ALGORITHMS[0], "The type of new keys.")
    ca_days: int = option(number(1, 36500), 3650, "The lifetime of new CAs.")
    certificate_days: int = option(number(1, 36500), 365, "The lifetime of what it signs, and of its own certificate.")


def preparation(context: HostContext) -> ArtifactsSpec:
    _options(context)
    return ArtifactsSpec(releases.downloads(context, releases.cfssl(context)), [], context.package_manager)


def keys(context: HostContext, folder: str = FOLDER) -> ServerKeys:
    options = _options(context)
    sans = [context.member.name, *context.member.ips, *programs.LOOPBACK, *options.extra_sans]
    with suppress(InvalidInput):
        sans.append(addresses.dns_name(context.facts.hostname))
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
    manager = context.package_manager
    return ServerKeys(folder, authorities, serving, options.ca_days, manager, context.proxy_environment())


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
        File(f"{folder}/policy.json", codec.document(policy), 0o640, _OWNER),
        File(f"{folder}/roots", HEADER + roots),
    ]


def arguments(options: CfsslOptions, folder: str = FOLDER) -> list[str]:
    return [
        f"-a={addresses.host_port(options.bind_address, options.port)}",
        f"-roots={folder}/roots",
        f"-tls-cert={folder}/{_SERVING}.crt",
        f"-tls-key={folder}/{_SERVING}.key",
    ]


def component(context: HostContext) -> Component:
    options, artifact = _options(context), releases.cfssl(context)
    address = addresses.host_port(addresses.reachable_at(options.bind_address or "0.0.0.0"), options.port)
    command = [artifact.program("multirootca"), *arguments(options)]
    settings = ["AmbientCapabilities=CAP_NET_BIND_SERVICE"] if options.port < 1024 else []
    return Component(
        NAME,
        files=[units.service(NAME, command, user=USER, settings=settings), *configuration(options)],
        health=Health(
            command=[context.facts.python, "-I", "-c", _PROBE, address, f"{FOLDER}/{_SERVING_CA}.crt", *LABELS],
            timeout=30,
        ),
        inputs=[f"{FOLDER}/{name}.{extension}" for name in (*LABELS, _SERVING) for extension in ("crt", "key")],
        downloads=releases.downloads(context, artifact),
        user=USER,
    )


def _options(context: HostContext) -> CfsslOptions:
    if not context.settings.cfssl.token:
        raise InvalidInput(
            "cfssl_token is required: make one with `openssl rand -hex 32`, and keep it in Ansible Vault"
        )
    return context.settings.cfssl


DEFINITION = Definition(
    role="cfssl",
    options=CfsslOptions,
    hosts=Hosts.NONE,
    steps={
        "cfssl_downloads": spec_step("artifacts", preparation),
        "cfssl_keys": spec_step("cfssl_keys", keys),
        "cfssl": component_step(component),
    },
)
