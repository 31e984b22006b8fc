"""What the user asks of an export, validated as a whole before anything is touched."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import InvalidInput, Problems
from .cluster.discovery import Filters
from .cluster.workloads import SecretHolder
from .options import KUBERNETES_OPTIONS
from .reference import Reference, parse_reference
from .registry.settings import Registries, parse_registries
from .store.backend import Backend
from .store.location import open_backend

MAX_CONCURRENT_JOBS = 100
_NAMESPACE = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")
_OBJECT_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?")
_EXPORT_NAME = re.compile(r"[^\x00-\x1f\x7f]{1,253}")


@dataclass(frozen=True)
class ExportRequest:
    name: str
    backend: Backend
    discover: bool
    filters: Filters
    additional_images: tuple[Reference, ...]
    # An empty namespace stands for that of the kubeconfig's context.
    pull_secrets: tuple[SecretHolder, ...]
    registries: Registries
    referrers: bool
    max_concurrent_jobs: int
    kubernetes: Mapping[str, Any] = field(repr=False)

    @property
    def needs_cluster(self) -> bool:
        return self.discover or bool(self.pull_secrets)


def parse_request(params: Mapping[str, Any]) -> ExportRequest:
    problems = Problems()
    if not _EXPORT_NAME.fullmatch(params["name"] or ""):
        problems.add(f"name: {params['name']!r} is not 1 to 253 characters on one line")
    jobs = params["max_concurrent_jobs"]
    if not 1 <= (jobs or 0) <= MAX_CONCURRENT_JOBS:
        problems.add(f"max_concurrent_jobs: {jobs} is not between 1 and {MAX_CONCURRENT_JOBS}")
    for option in ("namespaces", "excluded_namespaces"):
        for namespace in _words(params[option]):
            if not _NAMESPACE.fullmatch(namespace):
                problems.add(f"{option}: {namespace!r} is not the name of a namespace; patterns are not supported")
    additional, pull_secrets = [], []
    for image in _words(params["additional_images"]):
        with problems.about("additional_images"):
            additional.append(parse_reference(image))
    if not params["discover"] and not _words(params["additional_images"]):
        problems.add("additional_images: it is empty and discover is false, so there is nothing to export")
    for secret in params["image_pull_secrets"] or ():
        with problems.about("image_pull_secrets"):
            pull_secrets += _pull_secrets(secret)
    with problems.about():
        registries = parse_registries(params["registries"] or ())
    with problems.about():
        backend = open_backend(params["base_path"] or "", params["storage"])
    problems.raise_if_any()
    return ExportRequest(
        name=params["name"],
        backend=backend,
        discover=params["discover"],
        filters=Filters(
            includes=_words(params["includes"]),
            excludes=_words(params["excludes"]),
            namespaces=_words(params["namespaces"]),
            excluded_namespaces=_words(params["excluded_namespaces"]),
        ),
        additional_images=tuple(additional),
        pull_secrets=tuple(pull_secrets),
        registries=registries,
        referrers=params["referrers"],
        max_concurrent_jobs=jobs,
        kubernetes={option: params.get(option) for option in KUBERNETES_OPTIONS},
    )


def _words(items: Iterable[str] | None) -> tuple[str, ...]:
    """Surveys and -e give a list as one text, divided by commas or lines."""
    return tuple(dict.fromkeys(word for item in items or () for word in (item or "").replace(",", " ").split()))


def _pull_secrets(entry: object) -> list[SecretHolder]:
    if isinstance(entry, Mapping) and entry.keys() <= {"name", "namespace"}:
        pairs = [(str(entry.get("namespace") or ""), str(entry.get("name") or ""))]
    elif isinstance(entry, str):
        pairs = [(word.rpartition("/")[0], word.rpartition("/")[2]) for word in _words([entry])]
    else:
        raise InvalidInput("an entry is a name, namespace/name, or a dictionary with name and namespace")
    for namespace, name in pairs:
        if not _OBJECT_NAME.fullmatch(name) or (namespace and not _NAMESPACE.fullmatch(namespace)):
            raise InvalidInput(f"{f'{namespace}/{name}'.lstrip('/')!r} is not the name of a Secret")
    return [SecretHolder(namespace, "secrets", name) for namespace, name in pairs]
