"""Finds the images in Kubernetes manifests, with no cluster."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._base.errors import InvalidInput, Problems
from ..._base.yaml_documents import documents_in_file, files_at
from .workloads import KINDS, POD_TEMPLATE, Kind, Use, uses_in

_KINDS = {kind.name: kind for kind in (*KINDS, Kind("PodTemplate", "", "", ("template", "spec")))}


def uses_in_files(path: str) -> list[Use]:
    """`path` is a file, or a folder that is searched at any depth."""
    problems = Problems()
    uses: list[Use] = []
    for file in files_at(path):
        with problems.about(str(file)):
            for position, document in enumerate(documents_in_file(file), 1):
                try:
                    uses += _uses(document)
                except InvalidInput as error:
                    problems.add(f"{file}: an image of document {position}: {error}")
                except (AttributeError, TypeError, KeyError, RecursionError):
                    problems.add(f"{file}: document {position} is not a well-formed workload")
    problems.raise_if_any()
    if not uses:
        raise InvalidInput(f"{path} has no workload that names an image")
    return uses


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
    for key in POD_TEMPLATE:
        document = document.get(key) if isinstance(document, dict) else None
    has_containers = isinstance(document, dict) and isinstance(document.get("containers"), list)
    return Kind(name, "", "", POD_TEMPLATE) if name and has_containers else None
