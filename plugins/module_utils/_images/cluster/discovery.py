"""Finds the images that a cluster uses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._oci.reference import split_reference
from .api import Api, ApiError
from .workloads import KINDS, Use, uses_in


@dataclass(frozen=True)
class Filters:
    """The filters of a ClusterImageExport. An empty list does not filter, and an exclusion wins over an inclusion."""

    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    excluded_namespaces: tuple[str, ...] = ()

    def admits_namespace(self, namespace: str) -> bool:
        return namespace not in self.excluded_namespaces and (not self.namespaces or namespace in self.namespaces)

    def admits(self, use: Use) -> bool:
        return self.admits_namespace(use.workload.namespace) and self.admits_image(use.image)

    def admits_image(self, image: str) -> bool:
        name = split_reference(image)[0].lower()
        included = not self.includes or any(part.lower() in name for part in self.includes)
        return included and not any(part.lower() in name for part in self.excludes)


def discover(api: Api, filters: Filters) -> Iterator[Use]:
    """If namespaces are named, only they are listed, so that rights in those namespaces are enough."""
    named = [f"/namespaces/{namespace}" for namespace in filters.namespaces if filters.admits_namespace(namespace)]
    try:
        for scope in named if filters.namespaces else [""]:
            for kind in KINDS:
                for item in api.items(f"{kind.api}{scope}/{kind.resource}"):
                    yield from filter(filters.admits, uses_in(kind, item))
    except ApiError as error:
        if error.status == 403 and not filters.namespaces:
            raise ApiError(f"{error}; grant that right, or name the namespaces that may be read", 403) from error
        raise
