"""Where the components serve their metrics, and what that needs of certificates and of the firewall."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Union

from ..._base import addresses, flags
from ..._base.errors import InvalidInput
from .context import HostContext

if TYPE_CHECKING:
    from ..controller_manager import ControllerManagerOptions
    from ..scheduler import SchedulerOptions

    _Controller = Union[ControllerManagerOptions, SchedulerOptions]

ETCD_FLAG, PROXY_FLAG = "listen-metrics-urls", "metrics-bind-address"
ETCD_PORT, PROXY_PORT = 2381, 10249
_ANY = "0.0.0.0"


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    host: str
    port: int

    @property
    def is_loopback(self) -> bool:
        is_address = addresses.is_address(self.host)
        return ipaddress.ip_address(self.host).is_loopback if is_address else self.host == "localhost"


def bind_address(context: HostContext) -> str:
    """Returns the address of a component for which the user has chosen none."""
    return context.member.ips[0] if _is_on(context) else "127.0.0.1"


def etcd_flags(context: HostContext) -> dict[str, str]:
    # With https, etcd would ask for a client certificate of its own CA, and any of those can read all data.
    return {ETCD_FLAG: f"http://{addresses.host_port(bind_address(context), ETCD_PORT)}"} if _is_on(context) else {}


def proxy_flags(context: HostContext) -> dict[str, str]:
    return {PROXY_FLAG: addresses.host_port(bind_address(context), PROXY_PORT)} if _is_on(context) else {}


def of_etcd(context: HostContext) -> list[Endpoint]:
    """Like the other `of_` functions, it returns what other hosts can scrape once the user's flags have won."""
    if not _is_on(context):
        return []
    given = flags.value_of(ETCD_FLAG, flags.render(etcd_flags(context), context.settings.etcd.extra_args))
    endpoints = []
    for url in (url.strip() for url in given.split(",")):
        if url.startswith(("http://", "https://")):
            scheme, _, rest = url.partition("://")
            endpoints.append(_endpoint(scheme, rest, ETCD_PORT, f"etcd_extra_args: {ETCD_FLAG}"))
    return _exposed(endpoints)


def of_proxy(context: HostContext) -> list[Endpoint]:
    options = context.settings.proxy
    if not (_is_on(context) and options.enabled):
        return []
    given = flags.value_of(PROXY_FLAG, _arguments(context, proxy_flags(context), options.extra_args))
    return _exposed([_endpoint("http", given, PROXY_PORT, f"proxy_extra_args: {PROXY_FLAG}")] if given else [])


def of_controller(context: HostContext, options: _Controller) -> list[Endpoint]:
    if not (_is_on(context) and options.enabled):
        return []
    own = {"bind-address": options.bind_address or bind_address(context), "secure-port": options.secure_port}
    args = _arguments(context, own, options.extra_args)
    host, port = flags.value_of("bind-address", args) or _ANY, flags.value_of("secure-port", args)
    # The program's own check of its flags refuses a port that is no number.
    return _exposed([Endpoint("https", host, int(port))] if port.isdecimal() else [])


def sans(context: HostContext, options: _Controller) -> list[str]:
    """Returns the addresses by which Prometheus verifies the scheduler or the controller manager."""
    hosts = [endpoint.host for endpoint in of_controller(context, options) if addresses.is_address(endpoint.host)]
    chosen = [host for host in hosts if not ipaddress.ip_address(host).is_unspecified]
    return list(dict.fromkeys([*context.member.ips, *chosen])) if hosts else []


def listeners(endpoints: Iterable[Endpoint], unit: str) -> dict[int, str]:
    return {endpoint.port: unit for endpoint in endpoints}


def urls(endpoints: Iterable[Endpoint]) -> list[str]:
    """Returns the URLs at which the host itself checks that the endpoints answer."""
    return [
        f"{endpoint.scheme}://{addresses.host_port(addresses.reachable_at(endpoint.host), endpoint.port)}/metrics"
        for endpoint in endpoints
    ]


def _is_on(context: HostContext) -> bool:
    return context.settings.kube.metrics_address == "node"


def _arguments(context: HostContext, own: Mapping[str, Any], extra_args: Mapping[str, Any]) -> list[str]:
    return flags.render(own, {**context.settings.kube.extra_args, **extra_args})


def _exposed(endpoints: Iterable[Endpoint]) -> list[Endpoint]:
    return [endpoint for endpoint in endpoints if endpoint.port and not endpoint.is_loopback]


def _endpoint(scheme: str, given: str, default_port: int, variable: str) -> Endpoint:
    """Reads an address with or without a port. In userdata the address is a placeholder, so it is not checked."""
    host, colon, port = given.rpartition(":")
    if not colon or addresses.is_address(given):
        return Endpoint(scheme, given, default_port)
    if not port.isdecimal() or int(port) > 65535:
        raise InvalidInput(f"{variable}: {given!r} is not an address and a port")
    return Endpoint(scheme, host.strip("[]") or _ANY, int(port))
