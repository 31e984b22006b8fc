"""Finds variables that look like a slip for one of the collection's."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable

# Higher than for a refusal: an inventory may hold other tools' variables with the same prefixes, as kubespray's does.
_NEAR = 0.88


def misspelt(given: Iterable[str], known: Collection[str]) -> list[str]:
    """A warning for each."""
    by_prefix = defaultdict(list)
    for name in known:
        by_prefix[name.partition("_")[0]].append(name)
    warnings = []
    # The roles register their results under their own prefix.
    for name in sorted(name for name in given if name not in known and not name.endswith("_result")):
        siblings = by_prefix.get(name.lower().partition("_")[0], [])
        for nearest in difflib.get_close_matches(name.lower(), siblings, n=1, cutoff=_NEAR):
            warnings.append(f"{name} is no variable of boatyard.kube, and has no effect; did you mean {nearest}?")
    return warnings
