"""Content digests. They are used as file names, so only well-formed ones are accepted."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator

from .errors import ImageError

# Tables show this many characters of a digest.
SHORT_DIGEST = len("sha256:") + 12

_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")


def is_digest(text: object) -> bool:
    return isinstance(text, str) and _DIGEST.fullmatch(text) is not None


def algorithm_of(digest: str) -> str:
    return digest.partition(":")[0]


def digest_of(content: bytes, algorithm: str = "sha256") -> str:
    return f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"


def verified(chunks: Iterable[bytes], digest: str, size: int) -> Iterator[bytes]:
    """Yields the chunks, and raises before ending unless they match the digest and the size."""
    algorithm = algorithm_of(digest)
    hasher = hashlib.new(algorithm)
    seen = 0
    for chunk in chunks:
        seen += len(chunk)
        if seen > size:
            raise ImageError(f"{digest} is longer than the {size} bytes that its manifest states")
        hasher.update(chunk)
        yield chunk
    if seen < size:
        raise ImageError(f"{digest} has {seen} bytes, not the {size} that its manifest states")
    actual = f"{algorithm}:{hasher.hexdigest()}"
    if actual != digest:
        raise ImageError(f"{digest} is corrupt: its content hashes to {actual}")
