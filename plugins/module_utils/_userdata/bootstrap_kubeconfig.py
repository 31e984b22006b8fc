"""Takes what a machine needs to join out of a kubeconfig, in any of its forms."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from typing import Any

from .._base import addresses, pem, values
from .._base.errors import Failure, InvalidInput, Problems
from .._base.yaml_documents import documents_in_text
from .._k8s import kubeconfig

# The kubelet leaves these out of the kubeconfig that it writes for itself.
_LOST = ("tls-server-name", "proxy-url")
_LONG_LIVED = ("client-certificate", "client-certificate-data", "client-key", "client-key-data", "password")


@dataclass(frozen=True)
class Login:
    server: str
    authorities: str
    token: str = field(repr=False)


def read_login(value: object) -> Login:
    """Accepts client-go's form of a kubeconfig, the usual form, the text of either, or a path."""
    problems, context = Problems(), _context(value)
    cluster, user = context.cluster, context.user
    server = authorities = token = ""
    with problems.about("server"):
        server = addresses.api_url(cluster.get("server") or _missing())
    with problems.about("certificate-authority"):
        # Only certificates are kept, because the bundle is written to a file that everyone can read.
        authorities = pem.certificates(values.pem(_authorities(context) or _missing())) or _missing()
    with problems.about("token"):
        token = values.secret(user.get("token") or _missing()).strip()
    for name in filter(cluster.get, _LOST):
        problems.add(f"{name}: a kubelet forgets it once it has joined; name a server that needs none")
    if any(map(user.get, _LONG_LIVED)):
        problems.add("it holds a certificate or password, which all who see userdata could use; give only a token")
    problems.raise_if_any()
    return Login(server, authorities, token)


def _missing() -> str:
    raise InvalidInput("is missing")


def _authorities(context: kubeconfig.Context) -> str:
    try:
        return context.content(context.cluster, "certificate-authority")
    except Failure as failure:
        raise InvalidInput(str(failure)) from None


def _context(value: object) -> kubeconfig.Context:
    path, text = "", json.dumps(value) if isinstance(value, dict) else values.secret(value).lstrip("\ufeff").strip()
    if not text.startswith("{") and "\n" not in text:
        path = os.path.expanduser(text)
        if not os.path.isfile(path):
            # The message does not repeat the value, since it may be a kubeconfig in base64.
            raise InvalidInput("it is neither a kubeconfig nor the path of a file")
        text = kubeconfig.read_text(path, "the kubeconfig")
    documents = [_with_lists(config) for config in documents_in_text(text, numbers=False)]
    return kubeconfig.Kubeconfig("the kubeconfig", {path and os.path.abspath(path): documents}).context()


def _with_lists(config: Any) -> Any:
    """Converts client-go's form, which maps clusters, users and contexts by name, to the usual lists."""
    for kind in ("cluster", "user", "context") if isinstance(config, dict) else ():
        if isinstance(config.get(f"{kind}s"), dict):
            config[f"{kind}s"] = [{"name": name, kind: section} for name, section in config[f"{kind}s"].items()]
    return config
