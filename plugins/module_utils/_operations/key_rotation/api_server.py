"""What this host's API server runs with, which may differ from the inventory."""

from __future__ import annotations

import hashlib
import posixpath
from dataclasses import dataclass

from ..._base import flags, paths
from ..._base.errors import Failure
from ..._etcd.client import Etcd
from ..._etcd.key_space import KeySpace
from ..._host import component, files, state, units
from ..._k8s.client import Client
from ..._pki import key_record
from ..._pki.model import ENCRYPTION_CONFIG
from ..._pki.shared_files import read_shared

NAME = "kube-apiserver"
# The API server then sends no Secret's data.
METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Seen:
    """What was seen of one API server. It holds no secret."""

    address: str
    # The phase in the host's record, and the digest of its encryption.json.
    phase: str
    digest: str
    # It is empty if the server was started on that file, and reads every Secret.
    trouble: str = ""


@dataclass(frozen=True)
class ApiServer:
    unit: str

    def flag(self, name: str) -> str:
        """Returns the flag's value. For a file that systemd copies, that is the original."""
        return units.source_of(self.unit, flags.value_of(name, units.command_in(self.unit)))

    @property
    def etcd_prefix(self) -> str:
        return posixpath.normpath("/" + (self.flag("etcd-prefix") or "registry").lstrip("/")).rstrip("/")

    def etcd(self, resource: str = "") -> KeySpace:
        """Returns the etcd that holds the resource, which is named as in an EncryptionConfiguration."""
        plural, _, group = resource.partition(".")
        overrides = dict(item.split("#", 1) for item in self.flag("etcd-servers-overrides").split(",") if item)
        urls = overrides.get(f"{group}/{plural}", self.flag("etcd-servers")).replace(";", ",").split(",")
        tls_files = self.flag("etcd-cafile"), self.flag("etcd-certfile"), self.flag("etcd-keyfile")
        return KeySpace([Etcd(url, tls_files=tls_files) for url in urls])


def local() -> ApiServer:
    """Refuses an API server whose keys are not ours to replace."""
    unit = files.read(f"{paths.UNITS}/{NAME}.service")
    if unit is None or not state.planned(NAME):
        raise Failure("no API server runs here yet; run bootstrap first")
    server, ours = ApiServer(unit), f"{paths.PKI}/{ENCRYPTION_CONFIG}"
    if (used := server.flag("encryption-provider-config")) != ours:
        raise Failure(
            f"the API server runs with {used or 'no encryption configuration'}, and only the keys in {ours} are "
            "rotated; see encryption-provider-config in apiserver_extra_args"
        )
    return server


def look(server: ApiServer, client: Client) -> Seen:
    shared = read_shared(paths.PKI)
    phase, digest = key_record.recorded_in(shared).phase, digest_of(shared.get(ENCRYPTION_CONFIG))
    return Seen(server.flag("advertise-address"), phase, digest, _trouble(client))


def digest_of(config_text: str | None) -> str:
    return hashlib.sha256((config_text or "").encode()).hexdigest()


def _trouble(client: Client) -> str:
    if not component.was_started_on_present_files(NAME):
        return "was started on other files than it has now"
    try:
        # It must decrypt a Secret to list it.
        for _ in client.items("/api/v1/secrets", accept=METADATA_LIST):
            pass
    except Failure as failure:
        return f"does not list the Secrets: {failure}"
    return ""
