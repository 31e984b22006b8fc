"""Gets the client CA from the first source that is configured, and writes it. The modules and the timer share this."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from ..._base import paths
from ..._base.errors import Failure, InvalidInput, suggestion
from ..._host import files
from ..._host.files import Changes, File
from ..._k8s import kubeconfig, login
from ..._k8s.client import Client, Refused, Unreachable
from ..._k8s.kubeconfig import Context
from . import ca_bundle
from .ca_bundle import Authority
from .request import ConfigMap, Request

FRONT_PROXY_KEY = "requestheader-client-ca-file"


@dataclass(frozen=True)
class ClientCa:
    # The source is "configmap", "file" or "data", and the origin names it for messages.
    source: str
    origin: str
    authorities: list[Authority]
    warnings: list[str] = field(default_factory=list)

    @property
    def pem(self) -> str:
        return "".join(authority.pem for authority in self.authorities)

    def result(self) -> dict[str, Any]:
        return {"source": self.source, "origin": self.origin, "fingerprints": ca_bundle.fingerprints(self.authorities)}


def resolve(request: Request) -> ClientCa:
    needs_kubeconfig = request.kubeconfig or request.configmap or not (request.file or request.data)
    context = kubeconfig.find(request.kubeconfig, request.context) if needs_kubeconfig else None
    _check_dest(request, context)
    if not request.configmap:
        found = _validated(*_local(request, context), request)
    elif context:
        found = from_configmap(login.client(context), request.configmap, request)
    else:
        raise InvalidInput(f"cannot read {request.configmap}: {kubeconfig.LOOKED_IN}")
    warnings = _lockout_warnings(found, request, context)
    if request.configmap and context and context.insecure:
        warnings.append(f"{context.origin} sets insecure-skip-tls-verify, so anyone on the way can supply the CA")
    return replace(found, warnings=warnings)


def from_configmap(client: Client, configmap: ConfigMap, request: Request) -> ClientCa:
    data = read_configmap(client, configmap)
    if data is None:
        raise Failure(f"{configmap}, which should hold the client CA, does not exist")
    if configmap.key not in data:
        hint = suggestion(configmap.key, data) or f"; it has {', '.join(sorted(data)) or 'none'}"
        raise Failure(f"{configmap} has no key {configmap.key}{hint}")
    front_proxy = ca_bundle.fingerprints_in(data.get(FRONT_PROXY_KEY))
    request = replace(request, front_proxy_cas=request.front_proxy_cas + front_proxy)
    return _validated("configmap", f"key {configmap.key} of {configmap}", data[configmap.key], request)


def read_configmap(client: Client, configmap: ConfigMap) -> dict[str, str] | None:
    try:
        found = client.get(f"/api/v1/namespaces/{quote(configmap.namespace)}/configmaps/{quote(configmap.name)}")
    except Refused as error:
        raise Refused(f"cannot read {configmap}: {error}", error.status) from error
    except Unreachable as error:
        raise Unreachable(f"cannot read {configmap}: {error}") from error
    if found is None:
        return None
    binary = (found.get("binaryData") or {}).items()
    return {**{key: base64.b64decode(value).decode(errors="replace") for key, value in binary}, **found.get("data", {})}


def write(found: ClientCa, dest: str, changes: Changes, before_change: Callable[[], None] = lambda: None) -> None:
    before = files.read(dest)
    if before == found.pem:
        changes.write(File(dest, found.pem))
        return
    if before and "PRIVATE KEY-----" in before:
        raise InvalidInput(f"dest: {dest} holds a private key; choose another file")
    # The diff lists fingerprints and names, which tell more than base64 does.
    old = "" if before is None else _listing(ca_bundle.readable(before)) or "(no CA)\n"
    changes.show(dest, old, _listing(found.authorities))
    changes.paths.append(dest)
    before_change()
    if not changes.check_mode:
        files.store(File(dest, found.pem))


def _listing(authorities: list[Authority]) -> str:
    return "".join(f"{authority}\n" for authority in authorities)


def _local(request: Request, context: Context | None) -> tuple[str, str, str]:
    """Returns the source, its origin and its text. The user's options take precedence over the kubeconfig."""
    if request.file:
        return "file", request.file, kubeconfig.read_text(request.file, "client_ca_file")
    if request.data:
        return "data", "client_ca_data", _decoded(request.data)
    for source, name in (("file", "certificate-authority"), ("data", "certificate-authority-data")):
        if context and context.cluster.get(name):
            return source, f"{name} of {context.origin}", context.content(context.cluster, "certificate-authority")
    why = f"{context.origin} has no certificate-authority" if context else kubeconfig.LOOKED_IN
    raise InvalidInput(f"no client CA found: {why}; set client_ca_configmap, client_ca_file or client_ca_data")


def _decoded(data: str) -> str:
    """Accepts plain PEM, or PEM in base64 as a kubeconfig holds it."""
    try:
        return base64.b64decode("".join(data.split()), validate=True).decode()
    except ValueError:
        return data


def _validated(source: str, origin: str, text: str, request: Request) -> ClientCa:
    front_proxy = list(request.front_proxy_cas)
    with suppress(OSError):
        front_proxy += ca_bundle.fingerprints_in(files.read(paths.certificate("front-proxy-ca")))
    try:
        return ClientCa(source, origin, ca_bundle.trusted(text, request.excluded, front_proxy))
    except InvalidInput as error:
        raise InvalidInput(f"{origin} {error}") from None


def _check_dest(request: Request, context: Context | None) -> None:
    if not request.dest:
        return
    if os.path.isdir(request.dest):
        raise InvalidInput(f"dest: {request.dest} is a folder; name a file")
    own = context.cluster.get("certificate-authority") if context else ""
    inputs = filter(None, [paths.CLUSTER_CA, request.file, *kubeconfig.paths_in(request.kubeconfig), own])
    if os.path.realpath(request.dest) in map(os.path.realpath, inputs):
        raise InvalidInput(f"dest: {request.dest} is a source or the cluster's own CA; choose a file of its own")


def _lockout_warnings(found: ClientCa, request: Request, context: Context | None) -> list[str]:
    expected = request.cluster_cas
    if context and not expected:
        with suppress(Failure):
            expected = ca_bundle.fingerprints_in(context.content(context.cluster, "certificate-authority"))
    if not expected or set(expected) & set(ca_bundle.fingerprints(found.authorities)):
        return []
    return [
        f"{found.origin} lacks the cluster's CA ({', '.join(expected)}). Unless another of its CAs issued the API "
        "server's client certificate, the kubelet refuses the API server, and kubectl logs and exec fail"
    ]
