from dataclasses import dataclass


@dataclass(frozen=True)
class CfsslOptions:
    pass
