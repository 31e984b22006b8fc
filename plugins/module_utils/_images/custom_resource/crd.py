"""The ClusterImageExport resource. Its schema also validates definitions that never see an API server."""

from __future__ import annotations

from typing import Any

GROUP, VERSION, KIND, PLURAL = "raczylo.com", "v1", "ClusterImageExport", "clusterimageexports"
NAME = f"{PLURAL}.{GROUP}"

Schema = dict[str, Any]


def _object(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def _count(minimum: int, **more: Any) -> Schema:
    return {"type": "integer", "format": "int32", "minimum": minimum, **more}


_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_TIME = {"type": "string", "format": "date-time"}
_S3 = _object(
    "bucket",
    "region",
    bucket=_TEXT,
    region=_TEXT,
    endpoint=_TEXT,
    accessKey=_TEXT,
    secretKey=_TEXT,
    secretName=_TEXT,
    useRole={"type": "boolean"},
    roleARN=_TEXT,
)
SPEC = _object(
    "name",
    "basePath",
    "maxConcurrentJobs",
    "storage",
    name=_TEXT,
    createdAt=_TIME,
    basePath={**_TEXT, "minLength": 1, "maxLength": 255},
    includes=_TEXTS,
    excludes=_TEXTS,
    namespaces=_TEXTS,
    excludedNamespaces=_TEXTS,
    additionalImages=_TEXTS,
    imagePullSecrets={"type": "array", "items": _object(name={**_TEXT, "default": ""})},
    jobAnnotations={"type": "object", "additionalProperties": _TEXT},
    maxConcurrentJobs={"type": "integer", "default": 5, "minimum": 1, "maximum": 100},
    retention=_object(maxSuccessful=_count(0, default=3), maxFailed=_count(0, default=1)),
    ttlDaysAfterFinished=_count(1),
    storage=_object("target", target={**_TEXT, "enum": ["FILE", "S3"]}, s3=_S3),
)
_STATUS = _object(
    progress=_TEXT,
    totalImages={"type": "integer"},
    completedImages={"type": "integer"},
    completedAt=_TIME,
    exportId=_TEXT,
    message=_TEXT,
    observedGeneration={"type": "integer"},
)
_COLUMNS = (
    ("BasePath", "string", ".spec.basePath"),
    ("Storage", "string", ".spec.storage.target"),
    ("Progress", "string", ".status.progress"),
    ("Images", "integer", ".status.completedImages"),
    ("Total", "integer", ".status.totalImages"),
    ("Age", "date", ".metadata.creationTimestamp"),
)

DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": NAME},
    "spec": {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": KIND, "listKind": f"{KIND}List", "plural": PLURAL, "singular": KIND.lower()},
        "versions": [
            {
                "name": VERSION,
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": _object("spec", spec=SPEC, status=_STATUS)},
                "additionalPrinterColumns": [{"name": n, "type": t, "jsonPath": path} for n, t, path in _COLUMNS],
            }
        ],
    },
}
