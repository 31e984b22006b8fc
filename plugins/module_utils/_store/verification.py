"""Rehashes what is stored. Writes nothing and takes no lock, so it works on a read-only store."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from .._oci.digests import algorithm_of
from .._oci.errors import StoreError
from .backend import Missing
from .store import Store, blob_key

_BLOBS_AT_ONCE = 8


def damaged_blobs(store: Store, sizes: Mapping[str, int]) -> dict[str, str]:
    """Maps the digest of each damaged blob to the cause. Raises if the store itself cannot be read."""
    # The largest blobs start first, so that none of them is left to run alone at the end.
    digests = sorted(sizes, key=lambda digest: -sizes[digest])
    with ThreadPoolExecutor(_BLOBS_AT_ONCE) as pool:
        causes = pool.map(lambda digest: _damage(store, digest, sizes[digest]), digests)
        return {digest: cause for digest, cause in zip(digests, causes) if cause}


def _damage(store: Store, digest: str, size: int) -> str | None:
    hasher, seen = hashlib.new(algorithm_of(digest)), 0
    try:
        for chunk in store.backend.read(blob_key(digest)):
            hasher.update(chunk)
            seen += len(chunk)
    except Missing:
        return "it is missing"
    except StoreError as error:
        # A bad sector damages only this blob. If the whole store is unreachable, the next line raises.
        store.export_ids()
        return str(error)
    if seen != size:
        return f"it has {seen} bytes instead of {size}"
    actual = f"{algorithm_of(digest)}:{hasher.hexdigest()}"
    return None if actual == digest else f"its content hashes to {actual}"
