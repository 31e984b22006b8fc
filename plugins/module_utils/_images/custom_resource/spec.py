"""Turns a ClusterImageExport into the options of image_export."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..._base import values
from ..._base.errors import InvalidInput, Problems, suggestion
from ..._base.yaml_documents import documents_in_text
from . import crd

MAX_TEXT = 1 << 20


def options_from(definition: object) -> dict[str, Any]:
    """Returns the options that the resource sets or defaults. Names of Secrets get the resource's namespace."""
    resource = _parsed(definition) if isinstance(definition, str) else definition
    if not isinstance(resource, Mapping) or resource.get("kind", crd.KIND) != crd.KIND or "spec" not in resource:
        raise InvalidInput(f"is not a {crd.KIND} with a spec")
    problems = Problems()
    options: dict[str, Any] = _read(resource["spec"], crd.SPEC, "spec", problems)
    problems.raise_if_any()

    metadata = resource.get("metadata")
    namespace = metadata.get("namespace") if isinstance(metadata, Mapping) else None
    if "image_pull_secrets" in options:
        names = (secret["name"] for secret in options["image_pull_secrets"] if secret["name"])
        options["image_pull_secrets"] = [_qualified(name, namespace, "imagePullSecrets") for name in names]
    s3 = options["storage"].get("s3", {})
    if s3.get("secret_name"):
        s3["secret_name"] = _qualified(s3["secret_name"], namespace, "storage.s3.secretName")
    return options


def _parsed(text: str) -> object:
    if len(text) > MAX_TEXT:
        raise InvalidInput("is larger than 1 MiB")
    documents = documents_in_text(text)
    found = [document for document in documents if isinstance(document, Mapping) and document.get("kind") == crd.KIND]
    if len(found) != 1:
        raise InvalidInput(f"holds {len(found)} objects of kind {crd.KIND}, not one")
    return found[0]


def _qualified(name: str, namespace: object, field: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
        raise InvalidInput(f"spec.{field}: {name!r} is not the name of a Secret in the object's own namespace")
    return f"{namespace}/{name}" if namespace else name


def _read(value: Any, schema: crd.Schema, path: str, problems: Problems) -> Any:
    with problems.about(path):
        if schema["type"] == "array":
            return [_read(item, schema["items"], path, problems) for item in values.items(value)]
        if schema["type"] == "object":
            return _read_object(value, schema, path, problems)
        if schema["type"] == "boolean":
            return values.boolean(value)
        if schema["type"] == "integer":
            return values.integer(value, schema["minimum"], schema.get("maximum", 2**31 - 1))
        return _read_text(value.isoformat() if hasattr(value, "isoformat") else value, schema)
    return None


def _read_object(value: Any, schema: crd.Schema, path: str, problems: Problems) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InvalidInput("is not a mapping")
    if "additionalProperties" in schema:
        return {str(key): _read(item, schema["additionalProperties"], path, problems) for key, item in value.items()}
    known, read = schema["properties"], {}
    for key in value:
        if key not in known:
            problems.add(f"{path}: unknown field {key!r}{suggestion(str(key), known)}")
    for key, field in known.items():
        given = field.get("default") if value.get(key) is None else value[key]
        if given is not None:
            read[re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()] = _read(given, field, f"{path}.{key}", problems)
        elif key in schema.get("required", ()):
            problems.add(f"{path}.{key} is required")
    return read


def _read_text(value: object, schema: crd.Schema) -> str:
    text = values.secret(value)
    if "enum" in schema:
        if text.upper() not in schema["enum"]:
            raise InvalidInput(f"{text!r} is not one of {', '.join(schema['enum'])}")
        return text.upper()
    if not schema.get("minLength", 0) <= len(text) <= schema.get("maxLength", MAX_TEXT):
        raise InvalidInput(
            f"must have from {schema.get('minLength', 0)} to {schema.get('maxLength', MAX_TEXT)} characters"
        )
    return text
