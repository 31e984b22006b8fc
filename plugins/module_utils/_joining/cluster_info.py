"""kube-public/cluster-info, where a joining node learns the API's address and CAs."""

from __future__ import annotations

import base64
import hashlib
import re
import ssl

from .._base import codec, pem, values
from .._host.files import Changes
from .._k8s.apply import MANAGER, is_ours
from .._k8s.client import Client, Object

NAMESPACE, NAME = "kube-public", "cluster-info"
PATH = f"/api/v1/namespaces/{NAMESPACE}/configmaps/{NAME}"
# This matches the field both in our JSON and in kubeadm's YAML.
_AUTHORITIES = re.compile(r"""(certificate-authority-data["']?: *["']?)[A-Za-z0-9+/=]*""")


def config_map(server: str, bundle: str) -> Object:
    """Returns a ConfigMap with only the key `kubeconfig`, so that applying it keeps the tokens' signatures."""
    cluster = {"server": server, "certificate-authority-data": _encoded(bundle) if bundle else ""}
    kubeconfig = {"apiVersion": "v1", "kind": "Config", "clusters": [{"name": "", "cluster": cluster}]}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": NAMESPACE, "name": NAME},
        "data": {"kubeconfig": codec.document(kubeconfig)},
    }


def update_authorities(client: Client, bundle: str, changes: Changes) -> None:
    """Makes an existing cluster-info, whoever made it, carry `bundle`."""
    found = client.get(PATH) or {}
    before = found.get("data", {}).get("kubeconfig", "")
    after = _AUTHORITIES.sub(lambda match: match[1] + _encoded(bundle), before)
    if after == before:
        return
    changes.show(f"ConfigMap {NAMESPACE}/{NAME}", before, after)
    if not changes.check_mode:
        # The manager's name decides whether turning joining off removes it.
        query = {"fieldManager": MANAGER if is_ours(found) else f"{MANAGER}-rotation"}
        client.patch(PATH, "merge-patch+json", {"data": {"kubeconfig": after}}, query)


def pins(bundle: str) -> list[str]:
    """Returns the hash of each CA's public key, as kubeadm's --discovery-token-ca-cert-hash takes it."""
    keys = (_public_key(ssl.PEM_cert_to_DER_cert(block)) for block in pem.blocks(pem.certificates(bundle)))
    return list(dict.fromkeys(f"sha256:{hashlib.sha256(key).hexdigest()}" for key in keys))


def _encoded(bundle: str) -> str:
    return base64.b64encode(values.pem(bundle).encode()).decode()


def _public_key(certificate: bytes) -> bytes:
    fields = _members(_members(certificate)[0])
    # The key follows the optional version, the serial number, the algorithm, the issuer, the validity and the subject.
    return fields[6 if fields[0][0] == 0xA0 else 5]


def _members(sequence: bytes) -> list[bytes]:
    position, end = _content(sequence, 0)
    found = []
    while position < end:
        found.append(sequence[position : _content(sequence, position)[1]])
        position += len(found[-1])
    return found


def _content(der: bytes, position: int) -> tuple[int, int]:
    """Returns where the content of the DER element at `position` starts and ends."""
    start, length = position + 2, der[position + 1]
    if length > 0x7F:
        start += length & 0x7F
        length = int.from_bytes(der[position + 2 : start], "big")
    return start, start + length
