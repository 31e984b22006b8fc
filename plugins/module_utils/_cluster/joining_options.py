"""The variables of the role joining."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._api import tokens
from .._base import addresses, values
from .._base.errors import InvalidInput
from .._base.options import BOOLEAN, Kind, list_of, number, option
from .options import CIDRS


def _name_pattern(value: object) -> str:
    pattern = values.text(value).lower().rstrip(".")
    if not re.fullmatch(r"[-a-z0-9*]+(?:\.[-a-z0-9*]+)*", pattern):
        raise InvalidInput(f"{value!r} is not a DNS name in which * stands for any part of one label")
    return re.sub(r"\*+", "*", pattern)


@dataclass(frozen=True)
class JoiningOptions:
    enabled: bool = option(
        BOOLEAN, False, "Let nodes join with a bootstrap token. Anyone can then read the API's address and CA."
    )
    token_groups: list[str] = option(
        list_of(Kind(tokens.group)), [tokens.NODE_GROUP], "The groups of the tokens that may join a node."
    )
    allowed_names: list[str] = option(
        list_of(Kind(_name_pattern)),
        [],
        "The DNS names that a kubelet's serving certificate may have, where C(*) stands for any part of one label. "
        "By default only its node's name.",
    )
    allowed_cidrs: list[addresses.Network] = option(
        CIDRS,
        [],
        "The ranges that its addresses must lie in. By default the control planes' subnets.",
    )
    approval_seconds: int = option(number(1, 3600), 10, "How often requests for serving certificates are reviewed.")
