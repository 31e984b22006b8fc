"""The logins of a Docker configuration file, and those of the credential helpers that it names."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..._base.errors import Failure, InvalidInput
from ..._oci.reference import DOCKER_HUB
from .credentials import Credential, Login, parse_docker_config

_HELPER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_HELPER_TIMEOUT = 60
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"


@dataclass(frozen=True)
class DockerConfig:
    logins: tuple[Login, ...] = ()
    # `helpers` names the credential helper of each server, and `store` the helper for all other servers.
    helpers: Mapping[str, str] = field(default_factory=dict)
    store: str = ""
    # These are the keys of `auths`. `docker login` saves the entries of the credential store under the same keys.
    servers: tuple[str, ...] = ()

    def ask_helper(self, host: str) -> Credential | None:
        """Raises a Failure if the helper does not work."""
        server = next((key for key in (*self.helpers, *self.servers) if _host_of(key) == host), None)
        helper = self.helpers.get(server or "", self.store)
        return _ask(helper, _DOCKER_HUB_KEY if host == DOCKER_HUB else server or host) if helper else None


def default_path() -> Path:
    return Path(os.path.expanduser(os.environ.get("DOCKER_CONFIG") or "~/.docker"), "config.json")


def read_docker_config(source: object) -> DockerConfig:
    """`source` is the file, its folder, its text or a mapping. No error quotes the content."""
    subject = "it"
    if isinstance(source, Mapping):
        content = json.dumps(source).encode()
    elif isinstance(source, str) and re.search(r'[{"\n]', source):
        content = source.encode()
    else:
        path = Path(os.path.expanduser(str(source)))
        subject = str(path / "config.json" if os.path.isdir(path) else path)
        try:
            content = Path(subject).read_bytes()
        except OSError as error:
            # A long word is more likely a configuration in base64 than a path.
            shown = "the file" if re.search(r"\w{40}|^eyJ", subject) else subject
            raise InvalidInput(f"{shown} cannot be read: {error.strerror}") from None
    try:
        document = json.loads(content.strip() or b"{}")
        auths, helpers = document.get("auths") or {}, dict(document.get("credHelpers") or {})
        store = document.get("credsStore") or ""
        if not all(_HELPER_NAME.fullmatch(name) for name in filter(None, (store, *helpers.values()))):
            raise InvalidInput(f"{subject} names a credential helper by more than a plain word")
        logins = parse_docker_config(json.dumps({"auths": auths}).encode())
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InvalidInput(f"{subject} is not a Docker configuration") from None
    return DockerConfig(tuple(logins), helpers, store, tuple(auths))


def _host_of(server: str) -> str:
    host = server.rpartition("://")[2].partition("/")[0].lower()
    return DOCKER_HUB if host == "index.docker.io" else host


def _ask(helper: str, server: str) -> Credential | None:
    program = f"docker-credential-{helper}"
    try:
        done = subprocess.run([program, "get"], input=server.encode(), capture_output=True, timeout=_HELPER_TIMEOUT)
    except OSError as error:
        raise Failure(f"{program}, which the Docker configuration names, cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"{program} gave no login for {server} within {_HELPER_TIMEOUT} s") from None
    if done.returncode and b"credentials not found" in done.stdout + done.stderr:
        return None
    # The helper's output is not quoted, because it may hold the secret.
    remedy = f"see what `echo {server} | {program} get` says"
    if done.returncode:
        raise Failure(f"{program} ended with status {done.returncode}; {remedy}")
    try:
        reply = json.loads(done.stdout)
        username, secret = str(reply.get("Username") or ""), str(reply["Secret"] or "")
    except (ValueError, KeyError, AttributeError, RecursionError):
        raise Failure(f"{program} did not answer with a login; {remedy}") from None
    if not secret:
        return None
    return Credential("", "", identity_token=secret) if username == "<token>" else Credential(username, secret)
