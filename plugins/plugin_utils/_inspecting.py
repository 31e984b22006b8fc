"""What the actions of `status`, `upgrade` and `reboot` share: their variables, and what was read of each host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Optional, TypeVar

from ..module_utils._base import codec
from ..module_utils._base.errors import Problems
from ..module_utils._base.options import fields_of, read_options
from ..module_utils._operations.status.inspection import Inspection
from ._planning import PlanningAction

T = TypeVar("T")

INSPECTION_RESULT, SNAPSHOT = "boatyard_inspection", "boatyard_snapshot"


@dataclass(frozen=True)
class InspectionResult:
    inspection: Optional[Inspection] = None
    certificates: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class InspectingAction(PlanningAction):
    def result_of(self, host: str) -> InspectionResult | None:
        found = self.recall(host, INSPECTION_RESULT)
        return None if found is None else codec.build(InspectionResult, found)

    def options(self, cls: type[T], prefix: str) -> T:
        problems = Problems()
        given = self.resolved((prefix + option.name for option in fields_of(cls)), problems)
        options = read_options(cls, given, problems, prefix)
        problems.raise_if_any()
        return options
