"""Turns a kubeconfig's context into an API client."""

from __future__ import annotations

import json
import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from .._base import addresses, pem
from .._base.errors import Failure, InvalidInput
from .._host import commands
from .client import Client, Endpoint
from .kubeconfig import Context, read_text

_UNSUPPORTED = ("auth-provider", "username", "as")


def client(context: Context, attempts: int = 3) -> Client:
    cluster = context.cluster
    if not cluster.get("server"):
        raise InvalidInput(f"{context.origin} names no server")
    server, proxy = addresses.url(cluster["server"]), str(cluster.get("proxy-url") or "")
    if proxy and not proxy.startswith("http://"):
        raise InvalidInput(f"proxy-url of {context.origin} must be an http:// URL")
    tls = _trust(context)
    token, certificate, key = _credentials(context)
    if not re.fullmatch(r"[!-~]*", token):
        raise InvalidInput(f"the token of {context.origin} has spaces or other characters that no token has")
    if certificate or key:
        try:
            with _in_memory(certificate) as certificate_path, _in_memory(key) as key_path:
                tls.load_cert_chain(certificate_path, key_path, password="")
        except OSError:
            raise Failure(f"the client certificate and key of {context.origin} are damaged or no pair") from None
    name = str(cluster.get("tls-server-name") or "")
    endpoint = Endpoint(addresses.without_password(server), tls, token and f"Bearer {token}", name, proxy)
    return Client(endpoint, attempts)


def _trust(context: Context) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    pem.trust_intermediates(tls)
    if context.insecure:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    elif authority := context.content(context.cluster, "certificate-authority"):
        try:
            tls.load_verify_locations(cadata=authority.encode("ascii", "ignore").decode())
        except (ssl.SSLError, ValueError):
            raise InvalidInput(f"the certificate-authority of {context.origin} is not a PEM certificate") from None
    else:
        tls.load_default_certs()
    return tls


def _credentials(context: Context) -> tuple[str, str, str]:
    """Returns a token, a certificate and its key, each of which may be empty."""
    user = context.user
    token = read_text(user["tokenFile"], f"token of {context.origin}") if user.get("tokenFile") else user.get("token")
    found = str(token or "").strip(), context.content(user, "client-certificate"), context.content(user, "client-key")
    if not any(found) and user.get("exec"):
        return _from_program(context)
    for name in _UNSUPPORTED:
        if user.get(name) and (name == "as" or not any(found)):
            raise InvalidInput(f"{context.origin} uses `{name}`; use a token, a client certificate or exec")
    return found


def _from_program(context: Context) -> tuple[str, str, str]:
    plugin = context.user["exec"]
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": {"interactive": False}}
    if plugin.get("provideClusterInfo"):
        request["spec"]["cluster"] = context.cluster
    try:
        command, args = plugin["command"], [_word(word) for word in plugin.get("args") or []]
        env = {entry["name"]: _word(entry["value"]) for entry in plugin.get("env") or []}
    except (KeyError, TypeError):
        raise InvalidInput(f"exec of {context.origin} needs a command, and a name and value in each env") from None
    about = f"{command}, the credential program of {context.origin},"
    if not commands.exists(command):
        raise Failure(f"{about} is not installed")
    done = commands.attempt(command, *args, env={**env, "KUBERNETES_EXEC_INFO": json.dumps(request)}, timeout=60)
    if done.returncode != 0:
        # Its arguments and output may hold secrets.
        raise Failure(f"{about} failed or hung (status {done.returncode}); run it on the host to see why")
    try:
        status = json.loads(done.stdout)["status"]
        token, certificate, key = (
            status.get(name) or "" for name in ("token", "clientCertificateData", "clientKeyData")
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        token = certificate = key = ""
    if not (token or certificate):
        raise Failure(f"{about} printed no ExecCredential with a token or certificate")
    return str(token), str(certificate), str(key)


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


@contextmanager
def _in_memory(content: str) -> Iterator[str]:
    """Yields a path that reads as `content` once. The ssl module takes keys only by path, and none may touch a disk."""
    reader, writer = os.pipe()
    try:
        with open(writer, "wb", buffering=0) as stream:
            os.set_blocking(writer, False)
            stream.write(content.encode())
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
