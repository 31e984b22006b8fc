"""An ImageError fails one image, and the others continue. Every other Failure ends the run."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from .._base.errors import Failure


class ImageError(Failure):
    """One image cannot be copied."""


class NotFound(ImageError):
    """The registry answered that the manifest or blob does not exist."""


class Denied(ImageError):
    """The registry accepted none of the credentials."""


class StoreError(Failure):
    """The store cannot be read or written."""


@contextmanager
def as_image_error() -> Iterator[None]:
    """Turns an unexpected exception into an ImageError. Only its type is shown, as its text may quote a secret."""
    try:
        yield
    except (Failure, CancelledError):
        raise
    except Exception as error:
        raise ImageError(f"an unexpected {type(error).__name__} stopped it") from None
