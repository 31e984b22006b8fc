"""The addons are planned as any other part is."""

from __future__ import annotations

from . import planned


class ActionModule(planned.ActionModule):
    pass
