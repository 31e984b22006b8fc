"""Lets kube-apiserver or kube-scheduler load copies of its new configuration files, without serving anything."""

from __future__ import annotations

import base64
import os
import re
import secrets
import socket
import tempfile
from collections.abc import Sequence

from .._base import codec, paths, pem, timeouts
from . import commands
from .files import File

# The API server opens this file only after it has loaded every configuration, and before it contacts etcd.
STOPPER = "--etcd-cafile=/nonexistent/trial"
# The scheduler exits once it has built its profiles.
SCHEDULER_STOPPER = "--write-config-to=/dev/null"
# With this gate, which is on from Kubernetes 1.36, it would open that file before it loads the admission plugins.
_PEER_PROXY = "UnknownVersionInteroperabilityProxy"
_NOWHERE = "https://127.0.0.1:1"


class Undecided(Exception):
    """The trial fails for a cause that the real start will not have, such as a certificate that is not issued yet."""


def objection(program: str, args: Sequence[str], stopper: str, files: Sequence[File]) -> str:
    """Returns what the program finds wrong, or "". `files` take the place of those at their paths."""
    with tempfile.TemporaryDirectory(prefix="boatyard-trial-") as root:
        staged = re.compile("|".join(rf"(?<![\w./-]){re.escape(file.path)}(?![\w./-])" for file in files))

        def moved(text: str) -> str:
            return staged.sub(lambda found: root + found[0], text)

        for file in files:
            _write(root + file.path, moved(file.content))
        own = _apiserver_args(root) if stopper == STOPPER else ["--secure-port=0"]
        done = commands.attempt(program, *map(moved, args), *own, stopper, timeout=60)
        output = done.stderr.replace(root, "")
    if done.returncode == commands.TIMED_OUT:
        raise timeouts.TimedOut(f"{os.path.basename(program)} did not load its configuration: {output}")
    # An audit policy with a misspelt field is used all the same, and that rule then matches more than it should.
    if lenient := re.search(r"lenient decoding: (.*)", output):
        return lenient[1]
    if done.returncode == 0 or STOPPER.partition("=")[2] in output:
        return ""
    if _PEER_PROXY in output:
        raise Undecided
    for path in re.findall(r"(?:open|stat) (/.*?): no such file", output):
        if path.startswith(f"{paths.PKI}/") or os.path.exists(path):
            raise Undecided
    error = re.search(r'"command failed" err=(?:"(.*)"$|<\n((?s:.*))\n >)|^Error: (.*)$', output, re.M)
    said = next(filter(None, error.groups())) if error else output.strip()[-300:]
    return " ".join(said.replace('\\"', '"').split()) or f"it exited with {done.returncode}"


def kubeconfig(path: str) -> File:
    """Returns a kubeconfig that leads nowhere, for a trial before the real one is written."""
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "trial", "cluster": {"server": _NOWHERE}}],
        "contexts": [{"name": "trial", "context": {"cluster": "trial"}}],
        "current-context": "trial",
    }
    return File(path, codec.document(config))


def _apiserver_args(root: str) -> list[str]:
    key = f"{root}/service-account.key"
    _write(key, _throwaway_key())
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    return [
        *("--bind-address=127.0.0.1", f"--secure-port={port}", f"--cert-dir={root}", f"--etcd-servers={_NOWHERE}"),
        # The API server refuses to advertise loopback. Nothing is sent to this address of documentation.
        "--advertise-address=192.0.2.1",
        f"--feature-gates={_PEER_PROXY}=false",
        *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
    ]


def _throwaway_key() -> str:
    """Returns a P-256 key in SEC 1's encoding. An empty host has no library or program to make one."""
    der = bytes.fromhex("3031020101042001") + secrets.token_bytes(31) + bytes.fromhex("a00a06082a8648ce3d030107")
    return pem.written("EC PRIVATE KEY", base64.encodebytes(der).decode())


def _write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="") as stream:
        stream.write(text)
