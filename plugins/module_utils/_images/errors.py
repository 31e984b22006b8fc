"""An ImageError costs one image and the rest go on. Every other Failure ends the run."""

from __future__ import annotations

from .._base.errors import Failure


class ImageError(Failure):
    """One image cannot be copied."""


class NotFound(ImageError):
    """The registry answered that it has no such thing."""


class Denied(ImageError):
    """The registry accepted none of the credentials."""


class StoreError(Failure):
    """The store cannot be read or written."""
