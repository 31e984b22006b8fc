"""Renders the kubeconfig of every API client."""

from __future__ import annotations

import base64
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._base import addresses, codec, values
from .._base.errors import Failure, Problems, about
from . import files
from .files import File
from .module_call import ModuleCall


@dataclass(frozen=True)
class KubeconfigSpec:
    path: str
    server: str
    ca_file: str
    cert_file: str
    key_file: str
    user: str = "default"
    cluster: str = "kubernetes"
    owner: str = ""
    # If true, the content of the three files is copied into the kubeconfig, as kubeadm does.
    embed: bool = True

    def file(self, check_mode: bool = False, pending: Collection[str] = (), beside: Sequence[File] = ()) -> File:
        """Renders the file. A source may be written `beside` it, and in check mode be absent or `pending`."""
        planned = {file.path: file.content for file in beside}

        def field(name: str, path: str) -> dict[str, str]:
            if not self.embed:
                return {name: path}
            content = planned.get(path) or files.read(path)
            if check_mode and path not in planned and (content is None or path in pending):
                return {f"{name}-data": "(not written yet)"}
            return {f"{name}-data": _encoded(path, content)}

        context = f"{self.user}@{self.cluster}"
        cluster = {"server": self.server, **field("certificate-authority", self.ca_file)}
        user = {**field("client-certificate", self.cert_file), **field("client-key", self.key_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": self.cluster, "cluster": cluster}],
            "users": [{"name": self.user, "user": user}],
            "contexts": [{"name": context, "context": {"cluster": self.cluster, "user": self.user}}],
            "current-context": context,
        }
        return File(self.path, codec.document(config), 0o600, self.owner)


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module kubeconfig."""
    params, changes = call.params, call.changes
    given = [params] if params["kubeconfigs"] is None else params["kubeconfigs"]
    rendered = [from_options(options).file(call.check_mode, params["assume_changed"]) for options in given]
    for file in rendered:
        changes.write(file)
    return changes.result(**({"content": rendered[0].content} if params["return_content"] and rendered else {}))


def from_options(options: Mapping[str, Any]) -> KubeconfigSpec:
    problems = Problems()
    for name in ("path", "server", "ca_file", "cert_file", "key_file"):
        if not options[name]:
            problems.add(f"{name} is required")
    with problems.about("server"):
        server = options["server"] and addresses.api_url(options["server"])
    problems.raise_if_any()
    return codec.build(KubeconfigSpec, {**options, "server": server})


def _encoded(path: str, content: str | None) -> str:
    if content is None:
        raise Failure(f"{path} does not exist; issue it with the role boatyard.kube.pki, or name another file")
    with about(path):
        content = values.pem(content)
    return base64.b64encode(content.encode()).decode()
