"""Finds the images in Kubernetes manifests, with no cluster."""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._base.errors import InvalidInput, Problems
from .workloads import KINDS, Kind, Use, uses_in

_SUFFIXES = (".yaml", ".yml", ".json")
_KINDS = {kind.name: kind for kind in (*KINDS, Kind("PodTemplate", "", "", ("template", "spec")))}
_TEMPLATE = ("spec", "template", "spec")
_REMEDIES = {
    "{{": "render templates first",
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the no-break space with a plain one",
    "```": "remove the Markdown fence",
}


def uses_in_files(path: str) -> list[Use]:
    """`path` is a file, or a folder that is searched at any depth."""
    problems = Problems()
    uses: list[Use] = []
    for file in _files(Path(os.path.expanduser(path))):
        with problems.about(str(file)):
            for position, document in enumerate(_documents(file), 1):
                try:
                    uses += _uses(document)
                except (AttributeError, TypeError, KeyError, RecursionError):
                    problems.add(f"{file}: document {position} is not a well-formed workload")
    problems.raise_if_any()
    if not uses:
        raise InvalidInput(f"{path} has no workload that names an image")
    return uses


def _files(path: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InvalidInput(f"{error.filename}: {error.strerror}")

    if not os.path.isdir(path):
        return [path]
    found, visited = [], set()
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(folder))
        folders[:] = [n for n in folders if n[0] != "." and os.path.realpath(Path(folder, n)) not in visited]
        found += [Path(folder, name) for name in names if name[0] != "." and name.lower().endswith(_SUFFIXES)]
    return sorted(found)


def _documents(file: Path) -> list[Any]:
    """Errors give a place and quote nothing, as the file may hold Secrets."""
    try:
        content = file.read_bytes()
        encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
        # Files that were joined have a byte-order mark at each seam.
        text = content.decode(encoding).replace("\ufeff", "")
    except OSError as error:
        raise InvalidInput(f"it cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InvalidInput(f"it is neither UTF-8 nor UTF-16 text, at byte {error.start}") from None
    with suppress(ValueError, RecursionError):
        return [json.loads(text)]
    return _yaml_documents(text)


def _yaml_documents(text: str) -> list[Any]:
    try:
        import yaml
    except ImportError:
        raise InvalidInput("this host's Python lacks PyYAML: install it, or give JSON") from None

    class Loader(yaml.SafeLoader):
        """As for kubectl, a date or a lone `=` is text."""

    for tag in ("timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    try:
        return list(yaml.load_all(text, Loader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", at line {mark.line + 1}" if mark else ""
        near = "\n".join(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1]) if mark else ""
        hint = next((f"; {remedy}" for sign, remedy in _REMEDIES.items() if sign in near), "")
        raise InvalidInput(f"it is neither YAML nor JSON{place}{hint}") from None


def _uses(document: Any, implied_kind: str = "") -> Iterator[Use]:
    if isinstance(document, list):
        for item in document:
            yield from _uses(item, implied_kind)
    elif isinstance(document, dict):
        name = str(document.get("kind") or implied_kind)
        if name.endswith("List"):
            # The API leaves the kind out of the items of a PodList.
            yield from _uses(document.get("items"), name.removesuffix("List"))
        elif kind := _KINDS.get(name) or _custom_kind(name, document):
            given = document.get("metadata") or {}
            metadata = {
                **given,
                "namespace": str(given.get("namespace") or "default"),
                "name": str(given.get("name") or given.get("generateName") or ""),
                "creationTimestamp": str(given.get("creationTimestamp") or ""),
            }
            yield from uses_in(kind, {**document, "metadata": metadata})


def _custom_kind(name: str, document: Any) -> Kind | None:
    """Rollouts, Knative Services and many more keep a Pod's template where a Deployment does."""
    for key in _TEMPLATE:
        document = document.get(key) if isinstance(document, dict) else None
    has_containers = isinstance(document, dict) and isinstance(document.get("containers"), list)
    return Kind(name, "", "", _TEMPLATE) if name and has_containers else None
