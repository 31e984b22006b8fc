"""Which proxy, if any, a request goes through."""

from __future__ import annotations

import ipaddress
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment

_LOOPBACK = "localhost,127.0.0.0/8,::1"


def proxy_for(url: str, proxy: str | None = None, no_proxy: str | None = None) -> str | None:
    """Missing arguments come from the environment, whose proxy is never used for loopback, as in Go's programs."""
    environment = getproxies_environment()
    parts = urlsplit(url)
    exceptions = no_proxy or environment.get("no", "")
    if not proxy:
        proxy, exceptions = environment.get(parts.scheme), f"{exceptions},{_LOOPBACK}"
    host = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if not proxy or any(_covers(entry, host, port) for entry in exceptions.lower().replace(",", " ").split()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def split_login(proxy: str) -> tuple[str, str | None]:
    """Returns the proxy's URL and its `user:password` separately, so that errors cannot quote the login."""
    scheme, _, rest = proxy.partition("://")
    login, _, address = rest.rpartition("@")
    return f"{scheme}://{address}", unquote(login) or None


def _covers(entry: str, host: str, port: int) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        domain = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
        return entry == "*" or host == domain or host.endswith(f".{domain}")
