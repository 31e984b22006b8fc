"""The keys of an entry in `addons_charts`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ..._addons.charts.local import read_values
from ..._base import addresses, values
from ..._base.errors import InvalidInput, Problems
from ..._base.options import BOOLEAN, TEXT, TEXTS, Kind, number, option, record
from ..._k8s.kinds import NAMESPACE_NAME
from .options import SECRET

# Helm allows no longer name, because charts add to it.
_RELEASE_NAME = r"(?=.{1,53}$)[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*"


def _version(value: object) -> str:
    if not re.fullmatch(r"v?[0-9]+\.[0-9]+\.[0-9]+(?:[-+][0-9A-Za-z.+-]+)?", values.text(value)):
        raise InvalidInput(f"{value!r} is not one version such as 1.2.3; a range would let a rerun change the release")
    return values.text(value)


def _namespace(value: object) -> str:
    if not NAMESPACE_NAME.fullmatch(values.text(value)):
        raise InvalidInput(f"{value!r} is not a namespace's name, of up to 63 of a-z, 0-9 and -")
    return values.text(value)


def _repository(value: object) -> str:
    written = values.text(value).rstrip("/")
    if written.startswith("oci://"):
        return written
    if "://" not in written:
        raise InvalidInput("it must be a URL that starts with https://, http:// or oci://, not a name from `helm repo`")
    return addresses.url(written)


def _pem_or_path(value: object) -> str:
    return values.absolute_path(value) if values.text(value).startswith("/") else values.pem(value)


REPOSITORY = Kind(_repository)
VALUES = Kind(read_values, {"type": "dict"})


@dataclass(frozen=True)
class ReleaseOptions:
    chart: str = option(TEXT, "", "A chart's name in O(repo), its oci:// reference, or a path on the controller.")
    repo: str = option(REPOSITORY, "", "The URL of a chart repository, or an oci:// prefix.")
    version: str = option(Kind(_version), "", "By default the newest at the install, which the release then keeps.")
    namespace: str = option(Kind(_namespace), "default", "The release's namespace, which is made if it is missing.")
    values: dict[str, Any] = option(VALUES, {}, "A mapping or YAML text, laid over O(values_files).")
    values_files: list[str] = option(TEXTS, [], "Files of values on the controller. A later one wins.")
    depends_on: list[str] = option(TEXTS, [], "The releases to install before this one.")
    wait: bool = option(BOOLEAN, True, "Wait until the release's objects are ready.")
    timeout: int | None = option(number(), None, "Seconds for that wait and each hook. By default C(addons_timeout).")
    take_ownership: bool = option(BOOLEAN, False, "Take over objects that exist and are not the release's.")
    username: str = option(TEXT, "", "The login at the repository or registry.")
    password: str = option(SECRET, "", "Its password.")
    ca_cert: str = option(Kind(_pem_or_path), "", "Its CA, as PEM text or a path on the control planes.")
    validate_certs: bool = option(BOOLEAN, True, "Verify its certificate.")
    plain_http: bool = option(BOOLEAN, False, "Reach an OCI registry with http.")


_RELEASE = record(ReleaseOptions, "chart")


def _releases(value: object) -> dict[str, ReleaseOptions]:
    problems, found = Problems(), {}
    for name, entry in values.mapping(value).items():
        with problems.about(name):
            if not re.fullmatch(_RELEASE_NAME, name):
                raise InvalidInput("a release's name has up to 53 of a-z, 0-9, . and -")
            if entry is not None:
                found[name] = _RELEASE.read(entry)
    problems.raise_if_any()
    return found


RELEASES = Kind(_releases, {"type": "dict"})
