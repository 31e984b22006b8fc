"""What the actions of `reboot` share: its variables, and each host's turn."""

from __future__ import annotations

from ..module_utils._base import codec
from ..module_utils._base.errors import InvalidInput
from ..module_utils._operations.reboot.decision import Turn
from ..module_utils._operations.reboot.options import RebootOptions
from ._inspecting import InspectingAction

TURN, BOOT_ID = "boatyard_reboot_turn", "boatyard_boot_id"


class RebootingAction(InspectingAction):
    def reboot_options(self) -> RebootOptions:
        return self.options(RebootOptions, "reboot_")

    def turn_of(self, host: str) -> Turn:
        found = self.recall(host, TURN)
        if found is None:
            raise InvalidInput(f"{host} has not been read in this run; run the role boatyard.kube.reboot first")
        return codec.build(Turn, found)
