"""An ImageError costs one image and the rest go on. Every other Failure ends the run."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from .._base.errors import Failure


class ImageError(Failure):
    """One image cannot be copied."""


class NotFound(ImageError):
    """The registry answered that it has no such thing."""


class Denied(ImageError):
    """The registry accepted none of the credentials."""


class StoreError(Failure):
    """The store cannot be read or written."""


@contextmanager
def confined() -> Iterator[None]:
    """Makes whatever nobody foresaw cost one image. Only its type is told, as its text may quote a secret."""
    try:
        yield
    except (Failure, CancelledError):
        raise
    except Exception as error:
        raise ImageError(f"an unexpected {type(error).__name__} stopped it") from None
