"""The module cfssl_keys takes its options from the plan."""

from .planned import ActionModule

__all__ = ["ActionModule"]
