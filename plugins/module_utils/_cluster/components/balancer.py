"""The HAProxy through which a worker reaches several control planes."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from ..._base import flags, paths, values
from ..._base.errors import InvalidInput, some
from ..._host import units
from ..._host.component import Component
from ..._host.files import HEADER, File
from ..._host.health import Health
from ..._pki.model import Certificate
from ..site import BALANCER, Site

_CONFIG = f"{paths.KUBERNETES}/haproxy.cfg"
_SOCKET = f"/run/{BALANCER}/stats"
_SETTINGS = """\
global
    stats socket {socket} mode 600
    maxconn 2000

listen kube-apiserver
    bind 127.0.0.1:{port}
    mode tcp
    balance leastconn
    retries 3
    option redispatch 1
    timeout connect 2s
    # Watches and `kubectl exec` may be silent for long.
    timeout client 4h
    timeout server 4h
    timeout check 3s
    option httpchk GET /readyz
    # It is 401 where anonymous requests are turned off.
    http-check expect rstatus ^(200|401)$
    # A check reads only a status. The clients verify the server.
    default-server check check-ssl verify none inter {seconds}s fall 2 rise 1 on-marked-down shutdown-sessions
"""


def certificates(site: Site) -> list[Certificate]:
    return []


def servers(site: Site) -> dict[str, str]:
    """A control plane that was not reached keeps its last address."""
    before, found = values.pairs(site.facts.records.get(BALANCER, {}).get("servers", "")), {}
    for host in sorted(site.settings.kube.control_plane_hosts):
        survey = site.survey_of(host)
        url = survey.member.api_url if survey and survey.member else before.get(_word(host))
        if url:
            found[_word(host)] = url
    return found


def component(site: Site) -> Component:
    if not site.balances:
        return Component(BALANCER)
    options, backends = site.settings.balancer, servers(site)
    config = _SETTINGS.format(socket=_SOCKET, port=options.port, seconds=options.check_seconds)
    config += "".join(f"    server {name} {urlsplit(url).netloc}\n" for name, url in backends.items())
    # Through env, so that SELinux does not confine it to the ports and files of the distribution's own HAProxy.
    command = ["/usr/bin/env", "/usr/sbin/haproxy", "-db", "-f", _CONFIG]
    settings = [f"RuntimeDirectory={BALANCER}", "[Unit]", "Before=kubelet.service"]
    return Component(
        BALANCER,
        files=[units.service(BALANCER, command, user=BALANCER, settings=settings), File(_CONFIG, HEADER + config)],
        health=Health(path=_SOCKET, settle=0.5),
        user=BALANCER,
        records={"servers": flags.joined(backends)},
    )


def to_run(site: Site) -> Component:
    """Other roles plan the component too, and need no server in it."""
    if site.balances and not servers(site):
        raise InvalidInput(f"no control plane ({some(site.settings.kube.control_plane_hosts)}) can be reached")
    return component(site)


def _word(host: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.:-]", "_", host)
