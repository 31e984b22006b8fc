"""Makes Ansible quicker at packing a module."""

from __future__ import annotations

import gc
from typing import Any

from ansible.plugins.action import ActionBase


class QuickAction(ActionBase):
    def _configure_module(self, *args: Any, **options: Any) -> Any:
        # Ansible parses every file that the module imports, and the collector would search those trees again and again.
        gc.disable()
        try:
            return super()._configure_module(*args, **options)
        finally:
            gc.enable()
