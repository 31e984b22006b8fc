"""The options and checks that the role `userdata` adds to rendering: the token, and where the result is written."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._base import addresses, values
from .._base.errors import InvalidInput, Problems
from .._base.options import TEXT, TEXTS, Kind, option
from .._components import joining
from .._components.common.context import HostContext

# This stands in for the token while the other input is checked, and in check mode.
NO_TOKEN = "000000.0000000000000000"
WORKERS = "kube_node"


def _deployment(value: object) -> str:
    namespace, _, name = values.text(value).rpartition("/")
    return f"{addresses.dns_name(namespace or 'kube-system')}/{addresses.dns_name(name)}"


def _ttl(value: object) -> float:
    if not 600 <= values.duration(value) <= 30 * 86400:
        raise InvalidInput(f"{value!r} is not from 10m to 30d")
    return values.duration(value)


def _revision(value: object) -> str:
    if not re.fullmatch("[0-9]+", values.text(value)):
        raise InvalidInput(f"{value!r} is not a whole number")
    return values.text(value)


@dataclass(frozen=True)
class IssueOptions:
    request: object = option(Kind(values.plain, {"type": "raw"}), None, "A UserDataRequest; its Kubeconfig is ignored.")
    groups: list[str] = option(TEXTS, [WORKERS], "The machine gets the variables of these inventory groups.")
    ttl: float = option(Kind(_ttl), "1h", "The token's lifetime. A run reuses a token that has half of it left.")
    dest: str = option(TEXT, "", "A path on the controller. By default C(userdata.txt), unless a Secret is written.")
    machine_deployment: str = option(
        Kind(_deployment), "", "Write the bootstrap Secret of this MachineDeployment, given as C(NAMESPACE/NAME)."
    )
    revision: str = option(Kind(_revision), "", "That Secret's revision. By default the MachineDeployment's.")

    @property
    def path(self) -> str:
        return self.dest or ("" if self.machine_deployment else "userdata.txt")

    @property
    def purpose(self) -> str:
        """The token's description, by which a later run finds the token again."""
        return f"userdata for {self.machine_deployment or ', '.join(self.groups)}"


def check_cluster(context: HostContext, problems: Problems) -> None:
    kube = context.settings.kube
    is_served = any(state.vip and state.vip.works for state in context.states_of(kube.control_plane_hosts))
    if not context.settings.api_endpoint:
        problems.add(
            "kube_api_endpoint: a machine outside the inventory needs a stable API endpoint, since no run tells it "
            "when control planes change; set a load balancer's or a fixed name or address, or kube_api_vip, "
            "and run bootstrap"
        )
    elif not kube.api_endpoint and not (context.facts.virtual_address == kube.api_vip and is_served):
        problems.add(f"kube_api_vip: the control planes do not hold {kube.api_vip} yet; run bootstrap")
    if not context.settings.joining.enabled or joining.NAME not in context.facts.components:
        problems.add("joining_enabled: the cluster lets no machine join; set it to true, and run bootstrap")
