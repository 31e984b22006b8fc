from dataclasses import dataclass

from .._base.options import number, one_of, option
from .._pki.model import ALGORITHMS


@dataclass(frozen=True)
class PkiOptions:
    key_algorithm: str = option(one_of(*ALGORITHMS), ALGORITHMS[0], "The type of new keys.")
    certificate_days: int = option(number(1, 36500), 365, "The lifetime of certificates.")
    ca_days: int = option(number(1, 36500), 3650, "The lifetime of new CAs.")
