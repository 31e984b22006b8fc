"""Runs image_export through the action plugin of all image modules."""

from .sealed import ActionModule

__all__ = ["ActionModule"]
