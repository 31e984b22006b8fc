"""The variables of the role that runs a cfssl server."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.errors import InvalidInput
from .._base.options import ADDRESS, PORT, Kind, number, one_of, option
from .._base.versions import Version, version
from .._pki.cfssl import read_token
from .._pki.model import ALGORITHMS
from .options import SANS, SECRET

MIN_TOKEN_DIGITS = 32


def _token(value: object) -> str:
    token = read_token(value)
    if len(token) < MIN_TOKEN_DIGITS:
        raise InvalidInput(f"it could be guessed; use at least {MIN_TOKEN_DIGITS} digits, from `openssl rand -hex 32`")
    return token


@dataclass(frozen=True)
class CfsslOptions:
    token: str = option(
        Kind(_token, SECRET.spec),
        "",
        "The API token, 32 or more hexadecimal digits. The role needs it. Its holder can have anything signed.",
    )
    version: Version = option(Kind(version), "1.6.5", "The release of cfssl.")
    bind_address: str = option(ADDRESS, "", "The address to listen on. By default all of both families.")
    port: int = option(PORT, 8888, "The port to listen on.")
    extra_sans: list[str] = option(SANS, [], "Names and addresses that clients use, besides the host's own.")
    key_algorithm: str = option(one_of(*ALGORITHMS), ALGORITHMS[0], "The type of new keys.")
    ca_days: int = option(number(1, 36500), 3650, "The lifetime of new CAs.")
    certificate_days: int = option(number(1, 36500), 365, "The lifetime of what it signs, and of its own certificate.")
