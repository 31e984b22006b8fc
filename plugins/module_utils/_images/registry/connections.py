"""Pools of connections, each with the TLS settings and the proxy of its host."""

from __future__ import annotations

import ssl
import warnings
from contextlib import suppress
from typing import Any

from ..concurrency import Once
from ..proxies import proxy_for, split_login
from .settings import Registry
from .timeouts import Timeouts

with suppress(ImportError):  # libraries.require reports it
    import urllib3


class Connections:
    def __init__(self, timeouts: Timeouts, per_host: int) -> None:
        self._options = {
            "maxsize": per_host,
            "timeout": urllib3.Timeout(connect=timeouts.connect_timeout, read=timeouts.read_timeout),
        }
        self._managers: Once[urllib3.PoolManager] = Once()
        self._contexts: Once[ssl.SSLContext] = Once()

    def to(self, origin: str, trust: Registry) -> urllib3.PoolManager:
        return self._managers.get((origin, trust.host), lambda: self._manager(origin, trust))

    def _manager(self, origin: str, trust: Registry) -> urllib3.PoolManager:
        options: dict[str, Any] = dict(self._options)
        if origin.startswith("https:"):
            options["ssl_context"] = self._contexts.get((trust.ca_pem, trust.validate_certs), lambda: _context(trust))
            options["cert_reqs"] = options["ssl_context"].verify_mode
        proxy = proxy_for(origin)
        if proxy is None:
            return urllib3.PoolManager(**options)
        url, login = split_login(proxy)
        return urllib3.ProxyManager(url, proxy_headers=urllib3.make_headers(proxy_basic_auth=login), **options)


def _context(trust: Registry) -> ssl.SSLContext:
    # From Python 3.13, create_default_context refuses many private CAs that container runtimes accept.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # urllib3 then checks the name itself; its version 1 cannot let the context check an IP address.
    context.check_hostname = False
    if not trust.validate_certs:
        context.verify_mode = ssl.CERT_NONE
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
        return context
    context.load_default_certs()
    if trust.ca_pem:
        context.load_verify_locations(cadata=trust.ca_pem)
    return context
