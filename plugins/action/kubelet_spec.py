"""Seals a credential provider's config, which no_log alone would blank wherever its words occur in the spec."""

from __future__ import annotations

from .sealed import ActionModule

__all__ = ["ActionModule"]
