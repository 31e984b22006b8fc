"""Reads the control plane's static pods from kubeadm's manifests, and checks their health."""

from __future__ import annotations

import http.client
import json
import os
import re
import socket
import ssl
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from .._base import addresses, tls
from .._base.errors import Failure
from .._base.timeouts import stretched
from .._host import commands, files, health
from .._host.health import Health
from .._pki import locations
from . import processes

ETCD, APISERVER = "etcd", "kube-apiserver"
# The pods restart in this order. The first flag tells a pod from a workload, and the others name its renewed files.
_FLAGS = {
    ETCD: ("data-dir", "cert-file", "peer-cert-file"),
    APISERVER: (
        "etcd-servers",
        "tls-cert-file",
        "etcd-certfile",
        "kubelet-client-certificate",
        "proxy-client-cert-file",
    ),
    "kube-controller-manager": ("kubeconfig", "kubeconfig"),
    "kube-scheduler": ("kubeconfig", "kubeconfig"),
}
_PORTS = {APISERVER: "6443", "kube-controller-manager": "10257", "kube-scheduler": "10259"}


@dataclass(frozen=True)
class StaticPod:
    name: str
    flags: dict[str, str]
    kubeconfig_directory: str

    @property
    def inputs(self) -> list[str]:
        return [self.flags[flag] for flag in _FLAGS[self.name][1:] if flag in self.flags]

    @property
    def reloads(self) -> bool:
        return self.name in (ETCD, APISERVER)

    def process(self) -> processes.Process | None:
        flag = _FLAGS[self.name][0]
        return processes.of_static_pod(self.name, f"--{flag}={self.flags[flag]}")

    def is_healthy(self) -> bool:
        return health.is_healthy(self._health)

    def serves_new_certificate(self) -> bool:
        url = urlsplit(self._health.url)
        try:
            with socket.create_connection((url.hostname, url.port), 3) as raw, self._tls().wrap_socket(raw) as secured:
                return secured.getpeercert(True) == ssl.PEM_cert_to_DER_cert(locations.in_file(self.inputs[0])[0].pem)
        except (OSError, ValueError):
            return False

    def is_redundant(self) -> bool:
        """Tells whether the API stays up without this pod. Returns False when that cannot be found out."""
        try:
            return self._quorum_remains() if self.name == ETCD else self._another_serves()
        except (OSError, ValueError, KeyError, http.client.HTTPException):
            return False

    @property
    def _health(self) -> Health:
        flags = self.flags
        if self.name == ETCD:
            own = urlsplit(flags.get("listen-client-urls", "https://127.0.0.1:2379").split(",")[0])
            where = addresses.host_port(addresses.reachable_at(own.hostname or ""), own.port or 2379)
            return Health(f"https://{where}/health", flags.get("cert-file", ""), flags.get("key-file", ""))
        host = addresses.reachable_at(flags.get("bind-address", "0.0.0.0"))
        url = f"https://{addresses.host_port(host, flags.get('secure-port', _PORTS[self.name]))}"
        if self.name == APISERVER:
            # The check logs in, since anonymous requests may be turned off.
            login = flags.get("kubelet-client-certificate", ""), flags.get("kubelet-client-key", "")
            return Health(f"{url}/readyz", *login)
        return Health(f"{url}/healthz")

    def _tls(self) -> ssl.SSLContext:
        # The server's certificate is not verified; `serves_new_certificate` only compares it with the file.
        return tls.unverified(self._health.cert_file, self._health.key_file)

    def _quorum_remains(self) -> bool:
        where = urlsplit(self._health.url).netloc
        with closing(http.client.HTTPSConnection(where, timeout=stretched(5), context=self._tls())) as connection:
            connection.request("POST", "/v3/cluster/member/list", "{}")
            answer = json.load(connection.getresponse())
        voters = [member for member in answer["members"] if not member.get("isLearner")]
        others = [member for member in voters if member["ID"] != answer["header"]["member_id"]]
        healthy = sum(any(self._answers(f"{url}/health") for url in m.get("clientURLs", [])) for m in others)
        return healthy > len(voters) // 2

    def _another_serves(self) -> bool:
        admin, own = f"{self.kubeconfig_directory}/admin.conf", self.flags["advertise-address"]
        endpoint = re.search(r"""server["']?:\s*["']?(https://[^\s"']+)""", files.read(admin) or "")
        resolved = socket.getaddrinfo(urlsplit(endpoint[1]).hostname, 0) if endpoint else []
        if {found[4][0] for found in resolved} <= {own}:
            # The kubeconfig leads only to this API server, so clients would not reach another.
            return False
        path = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
        listed: Any = json.loads(commands.attempt("kubectl", "--kubeconfig", admin, "get", "--raw", path).stdout)
        others = {address for entry in listed["endpoints"] or [] for address in entry["addresses"]} - {own}
        return any(
            self._answers(f"https://{addresses.host_port(a, listed['ports'][0]['port'])}/readyz") for a in others
        )

    def _answers(self, url: str) -> bool:
        return health.is_healthy(replace(self._health, url=url))


def find(kubeconfig_directory: str) -> list[StaticPod]:
    pods = []
    for name, (marker, *_) in _FLAGS.items():
        path = f"{kubeconfig_directory}/manifests/{name}.yaml"
        if os.path.exists(path):
            flags = dict(re.findall(r"""^\s*(?:- +)?["']?--([\w-]+)=([^\s"']*)""", files.read(path) or "", re.M))
            if marker not in flags:
                raise Failure(
                    f"{path} has no line with --{marker}=, so its process cannot be found; restart it by hand"
                )
            pods.append(StaticPod(name, flags, kubeconfig_directory))
    return pods
