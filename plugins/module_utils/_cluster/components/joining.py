from ..._host.component import Component
from ..._pki.model import Certificate
from .. import steps
from ..site import Site


def certificates(site: Site) -> list[Certificate]:
    return []


def component(site: Site) -> Component:
    return Component("boatyard-csr-approver")


STEPS: dict[str, steps.Step] = {}
