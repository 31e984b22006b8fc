"""Splits YAML into its documents, without a YAML library."""

from __future__ import annotations

import re

_SEPARATOR = re.compile(r"^(?:---|\.\.\.)(?:[ \t]+(?:#.*)?)?\r?$", re.M)
_CONTENT = re.compile(r"^[ \t]*[^\s#%]", re.M)


def split(text: str) -> list[str]:
    """Those that are not empty. Blank lines stand for what precedes each, so that its line numbers are the file's."""
    documents, lines = [], 0
    # Files that were joined have a byte-order mark at each seam.
    for part in _SEPARATOR.split(text.replace("\ufeff", "")):
        if _CONTENT.search(part):
            documents.append("\n" * lines + part)
        lines += part.count("\n")
    return documents
