from dataclasses import dataclass


@dataclass(frozen=True)
class JoiningOptions:
    pass
