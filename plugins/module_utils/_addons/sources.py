"""Turns the addons that a user gives into objects that can be applied."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._base import yaml_documents
from .._base.errors import InvalidInput, Problems
from .._k8s.apply import MODE_LABEL, MODES
from .._k8s.client import Object
from .._k8s.kinds import CRD, SECRET, identity

# This is etcd's default limit for one request.
MAX_OBJECT_BYTES = 3 << 19
MAX_DEPTH = 100

# An object that was saved with `kubectl get` has these, and the server refuses or fights over them.
_SERVERS_OWN = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")
_API_VERSION = r"(?:[a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*"


def objects_in(source: object, problems: Problems, where: str) -> Iterator[tuple[str, Object]]:
    """Yields each object with the place that it came from. `source` is an object, text, a path, or a list of these."""
    if isinstance(source, list):
        for position, item in enumerate(source, 1):
            yield from objects_in(item, problems, f"{where}: item {position}")
    elif isinstance(source, str) and is_path(source.strip()):
        yield from _objects_at(source.strip(), problems, where)
    elif isinstance(source, str):
        with problems.about(where):
            yield from _objects_of(yaml_documents.documents_in_text(source), problems, where, required=True)
    elif source is not None:
        yield from _unpacked(source, problems, where)


def is_path(text: str) -> bool:
    return bool(text) and not re.search(r"^\ufeff?[\[{]|[\r\n\0]|: ", text)


def files_at(path: str) -> list[Path]:
    if re.match(r"\w+://", path):
        raise InvalidInput("URLs are not fetched; save the file on the controller and give its path")
    files = yaml_documents.files_at(path)
    if not files:
        raise InvalidInput(f"{path} has no .yaml, .yml or .json file")
    return files


def _objects_at(path: str, problems: Problems, where: str) -> Iterator[tuple[str, Object]]:
    with problems.about(where):
        files = files_at(path)
        for file in files:
            place = f"{where}: {file}"
            with problems.about(place):
                yield from _objects_of(yaml_documents.documents_in_file(file), problems, place, len(files) == 1)


def _objects_of(documents: list[Any], problems: Problems, where: str, required: bool) -> Iterator[tuple[str, Object]]:
    # Empty text from a failed download or lookup must not cause the addon to be pruned.
    if required and all(document is None for document in documents):
        raise InvalidInput("it holds no object; to remove an addon, take its name out or set it to null")
    for position, document in enumerate(documents, 1):
        if document is not None:
            yield from _unpacked(document, problems, f"{where}: document {position}" if documents[1:] else where)


def _unpacked(document: Any, problems: Problems, where: str, depth: int = 0) -> Iterator[tuple[str, Object]]:
    kind = document.get("kind") if isinstance(document, dict) else None
    is_list_kind = isinstance(kind, str) and kind.endswith("List") and "items" in document
    items = (document["items"] or []) if is_list_kind else document
    with problems.about(where):
        if not isinstance(items, list):
            yield where, checked(document)
            return
        if depth > 1:
            raise InvalidInput("lists are nested deeper than 2 levels")
        # The API leaves these out of the items of a PodList.
        implied = {"apiVersion": document.get("apiVersion"), "kind": str(kind)[:-4]} if is_list_kind else {}
        for position, item in enumerate(items, 1):
            whole = {**implied, **item} if isinstance(item, dict) and kind != "List" else item
            yield from _unpacked(whole, problems, f"{where}: item {position}", depth + 1)


def checked(document: object) -> Object:
    if not isinstance(document, dict):
        raise InvalidInput("it is not a Kubernetes object, which is a mapping with apiVersion, kind and metadata")
    found: Object = as_json(document)
    if found.get("kind") == "Kustomization" and "kustomize.config" in str(found.get("apiVersion", "kustomize.config")):
        raise InvalidInput("it is a kustomization; give the output of `kubectl kustomize`")
    _require(found.get("apiVersion"), _API_VERSION, "apiVersion", "such as v1 or apps/v1")
    _require(found.get("kind"), r"[A-Za-z][A-Za-z0-9-]*", "kind", "such as ConfigMap")
    found.pop("status", None)
    found["metadata"] = _metadata(found.get("metadata"))
    named = identity(found)
    if named.type == SECRET:
        _encode_secret(found)
    elif named.type == ("", "ConfigMap"):
        texts(found.get("data"), "data")
    elif named.type == CRD:
        spec = _mapping(found.get("spec"), "spec")
        _require(spec.get("group"), r"\S+\.\S+", "spec.group", "with a dot")
        _require(_mapping(spec.get("names"), "spec.names").get("kind"), r"\S+", "spec.names.kind", "without spaces")
    elif named.kind == "ClusterRole" and found.get("aggregationRule"):
        # A controller fills the rules in, and every run would empty them again.
        found.pop("rules", None)
    if len(json.dumps(found, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")) > MAX_OBJECT_BYTES:
        raise _too_large()
    return found


def _metadata(given: object) -> Object:
    metadata = {k: v for k, v in _mapping(given, "metadata").items() if k not in _SERVERS_OWN and v not in (None, "")}
    _require(metadata.get("name"), r"(?!\.\.?$)[^/%\r\n]{1,253}", "metadata.name", "of up to 253 characters, without /")
    _require(metadata.get("namespace", "default"), r"[a-z0-9][a-z0-9-]{0,62}", "metadata.namespace", "of a-z, 0-9, -")
    for part in ("labels", "annotations"):
        texts(metadata.get(part), f"metadata.{part}")
    if metadata.get("labels", {}).get(MODE_LABEL, MODES[0]) not in MODES:
        raise InvalidInput(f"the label {MODE_LABEL} must be {' or '.join(MODES)}")
    return metadata


def _encode_secret(secret: Object) -> None:
    """Folds stringData into data: the server would not notice a key that leaves stringData."""
    data = {}
    for part in ("data", "stringData"):
        for key, value in texts(secret.pop(part, None), part).items():
            text = value or ""
            try:
                raw = base64.b64decode(re.sub("[\r\n]", "", text), validate=True) if part == "data" else text.encode()
            except ValueError:
                remedy = "base64; encode it, or put it under stringData" if part == "data" else "valid Unicode"
                raise InvalidInput(f"{part}: the value of {key} is not {remedy}") from None
            data[key] = base64.b64encode(raw).decode()
    if data:
        secret["data"] = data


def _require(value: object, pattern: str, field: str, form: str) -> None:
    if value is None:
        raise InvalidInput(f"{field} is missing")
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise InvalidInput(f"{field} must be text {form}")


def _mapping(value: object, field: str) -> Object:
    if value is not None and not isinstance(value, dict):
        raise InvalidInput(f"{field} is not a mapping")
    return value or {}


def texts(given: object, field: str) -> Object:
    found = _mapping(given, field)
    for key, value in found.items():
        if not isinstance(value, str) and value is not None:
            raise InvalidInput(f"{field}: the value of {key} is not text; quote it")
    return found


def _too_large() -> InvalidInput:
    return InvalidInput(f"it is larger than the limit of {MAX_OBJECT_BYTES / (1 << 20)} MiB for one object")


def as_json(value: object) -> Any:
    return _Copier().copy(value)


class _Copier:
    """Copies YAML into what JSON can hold. It counts as it goes, since aliases can make a few lines endless."""

    def __init__(self) -> None:
        self._size = 0

    def copy(self, value: object, depth: int = 0) -> Any:
        self._size += 1 + (len(value) if isinstance(value, str) else 1)
        if self._size > MAX_OBJECT_BYTES:
            raise _too_large()
        if depth > MAX_DEPTH:
            raise InvalidInput(f"it is nested deeper than {MAX_DEPTH} levels")
        if isinstance(value, dict):
            keys = (self.copy(key, depth) for key in value)
            names = (key if isinstance(key, str) else json.dumps(key) for key in keys)
            return {key: self.copy(item, depth + 1) for key, item in zip(names, value.values())}
        if isinstance(value, list):
            return [self.copy(item, depth + 1) for item in value]
        if value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
            return value
        raise InvalidInput("it has a value that JSON cannot hold, such as .inf or one with a !! tag; quote it")
