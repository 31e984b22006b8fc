"""Reads the patches that a user gives, and ties each to its objects. It runs on the controller."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base import yaml_documents
from .._base.errors import InvalidInput, Problems, about, suggestion
from .._k8s.client import Object
from .._k8s.kinds import SECRET, Identity, identity
from . import patch_targets, sources
from .patches import NO_RENAME, Patch, set_by_variable, value_at

_MAX_DEPTH = 6
_KEYS = ("target", "patch", "path")
# Each operation of a JSON patch needs these keys.
_OPERATIONS = {
    **dict.fromkeys(("add", "replace", "test"), ("path", "value")),
    **dict.fromkeys(("copy", "move"), ("path", "from")),
    "remove": ("path",),
}
_NAMING = ("/apiVersion", "/kind", "/metadata/name", "/metadata/namespace")


@dataclass
class Planned:
    patches: list[Patch] = field(default_factory=list)
    # `$patch: delete` has taken these objects out of their addons.
    removed: set[Identity] = field(default_factory=set)


def plan(
    given: list[Any], objects: list[Object], fixed: Mapping[Identity, dict[str, str]], hint: str, problems: Problems
) -> Planned:
    """`fixed` has each object's `Patch.fixed`, and `hint` ends the error of a patch that matches nothing."""
    planned = Planned()
    for place, body, target in _patches_in(given, problems, "addons_patches"):
        with problems.about(place):
            remaining = [found for found in objects if identity(found) not in planned.removed]
            for found in _targets(body, target, remaining, hint):
                named = identity(found)
                if isinstance(body, dict) and body.get("$patch") == "delete":
                    planned.removed.add(named)
                else:
                    kept = fixed.get(named, {})
                    fitted = _merge(body, found, kept) if isinstance(body, dict) else [_json_patch(body, named, kept)]
                    planned.patches += [Patch(place, list(named), part, kept) for part in fitted]
    planned.patches = [patch for patch in planned.patches if patch.named not in planned.removed]
    return planned


def _patches_in(source: object, problems: Problems, where: str, depth: int = 0) -> Iterator[tuple[str, Any, Any]]:
    """Yields the place, body and target of each patch. `source` is one, or text, a path or a list that holds some."""
    with problems.about(where):
        if depth > _MAX_DEPTH:
            raise InvalidInput("lists and files are nested too deeply; does a file name itself?")
        if isinstance(source, str):
            for place, document in _documents(source, where):
                yield from _patches_in(document, problems, place, depth + 1)
        elif isinstance(source, list):
            for position, item in enumerate(source, 1):
                yield from _patches_in(item, problems, f"{where}: item {position}", depth + 1)
        elif source is not None:
            yield from _unpacked(sources.as_json(source), where)


def _documents(source: object, where: str, is_path: bool = False) -> list[tuple[str, Any]]:
    """Returns what text, a file or a folder holds, each with its place. Anything else is a document already."""
    if not isinstance(source, str):
        return [(where, source)]
    read = {}
    if is_path or sources.is_path(source.strip()):
        for file in sources.files_at(source.strip()):
            with about(str(file)):
                read[f"{where}: {file}"] = yaml_documents.documents_in_file(file)
    else:
        read[where] = yaml_documents.documents_in_text(source)
    found = [
        (f"{place}: document {position}" if documents[1:] else place, document)
        for place, documents in read.items()
        for position, document in enumerate(documents, 1)
        if document not in (None, [])
    ]
    # Empty text from a failed lookup must not undo a patch.
    if not found:
        raise InvalidInput("it holds no patch")
    return found


def _unpacked(entry: Any, place: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(entry, dict) and "patches" in entry and "metadata" not in entry:
        raise InvalidInput("it is a kustomization; give only the list under its key `patches`")
    if not isinstance(entry, dict) or "kind" in entry or not entry.keys() & set(_KEYS) or "op" in entry:
        yield place, entry, None
        return
    for key in entry:
        if key not in _KEYS:
            raise InvalidInput(f"{key} is none of {', '.join(_KEYS)}{suggestion(key, _KEYS)}")
    if ("patch" in entry) == ("path" in entry):
        raise InvalidInput("give either patch or path")
    for at, body in _documents(entry.get("patch", entry.get("path")), place, is_path="path" in entry):
        yield at, sources.as_json(body), entry.get("target")


def _targets(body: Any, target: Any, objects: list[Object], hint: str) -> list[Object]:
    if not body or not isinstance(body, (dict, list)):
        raise InvalidInput("it is not a patch, which is a partial object or a list of JSON patch operations")
    if (isinstance(body, dict) and "op" in body) or (isinstance(body, list) and target is None):
        raise InvalidInput("a JSON patch needs a target and a list; give it as {target: ..., patch: [{op: ...}]}")
    try:
        if isinstance(body, dict) and target is None:
            return [patch_targets.named_by(body, objects)]
        return patch_targets.selected(target, objects)
    except patch_targets.NoMatch as error:
        raise InvalidInput(f"{error}{hint}") from None


def _merge(body: Object, found: Object, fixed: dict[str, str]) -> list[Any]:
    """Gives the patch its object's names. As in kustomize, those that it has beside a target do not count."""
    for pointer, variable in fixed.items():
        if value_at(body, pointer, value_at(found, pointer)) != value_at(found, pointer):
            raise set_by_variable(pointer, variable)
    if not isinstance(body.get("metadata", {}), dict):
        raise InvalidInput("metadata is not a mapping")
    metadata = {key: value for key, value in body.get("metadata", {}).items() if key != "namespace"}
    metadata.update({key: found["metadata"][key] for key in ("name", "namespace") if key in found["metadata"]})
    fitted = {**body, "apiVersion": found["apiVersion"], "kind": found["kind"], "metadata": metadata}
    # A Secret's stringData is folded into its data by now.
    if identity(found).type == SECRET and (texts := sources.texts(fitted.pop("stringData", None), "stringData")):
        data = sources.texts(fitted.get("data"), "data")
        fitted["data"] = {**data, **{key: text and _base64(text) for key, text in texts.items()}}
    removals = [*_removals(metadata, "labels"), *_removals(metadata, "annotations")]
    return [fitted, removals] if removals else [fitted]


def _removals(metadata: Object, part: str) -> list[Object]:
    """Turns the nulls of a patch's labels or annotations into a JSON patch, as kustomize takes them for text.

    What is to go gets a value in `metadata`, since a JSON patch can remove only what exists.
    """
    if part not in metadata:
        return []
    if metadata[part] is None:
        metadata[part] = {"deleted": "deleted"}
        return [{"op": "remove", "path": f"/metadata/{part}"}]
    deleted = [key for key, text in sources.texts(metadata[part], f"metadata.{part}").items() if text is None]
    metadata[part] = {**metadata[part], **dict.fromkeys(deleted, "deleted")}
    escaped = (key.replace("~", "~0").replace("/", "~1") for key in deleted)
    return [{"op": "remove", "path": f"/metadata/{part}/{key}"} for key in escaped]


def _json_patch(operations: list[Any], named: Identity, fixed: dict[str, str]) -> list[Object]:
    fitted = []
    for position, operation in enumerate(operations, 1):
        with about(f"operation {position}"):
            for pointer in _changed_by(operation):
                if pointer in _NAMING:
                    raise InvalidInput(NO_RENAME)
                if pointer in fixed:
                    raise set_by_variable(pointer, fixed[pointer])
            fitted.append(_aimed_at_data(operation) if named.type == SECRET else operation)
    return fitted


def _changed_by(operation: Any) -> list[str]:
    """Checks the form of an operation, and returns the JSON pointers of what it changes."""
    verb = operation.get("op") if isinstance(operation, dict) else None
    if not isinstance(verb, str) or verb not in _OPERATIONS:
        raise InvalidInput(f"it must be a mapping whose op is one of {', '.join(sorted(_OPERATIONS))}")
    for key in _OPERATIONS[verb]:
        if key not in operation:
            raise InvalidInput(f"{key} is missing")
        if key != "value" and not (isinstance(operation[key], str) and operation[key].startswith("/")):
            raise InvalidInput(f"{key} must be a JSON pointer such as /spec/replicas")
    return [] if verb == "test" else [operation["path"], *([operation["from"]] if verb == "move" else [])]


def _aimed_at_data(operation: Object) -> Object:
    """Redirects an operation on a key of a Secret's stringData, which is folded into its data by now."""
    keys = [key for key in _OPERATIONS[operation["op"]] if key != "value"]
    pointers = {key: re.sub("^/stringData/", "/data/", operation[key]) for key in keys}
    if "value" not in operation or pointers["path"] == operation["path"]:
        return {**operation, **pointers}
    if not isinstance(operation["value"], str):
        raise InvalidInput("the value is not text; quote it")
    return {**operation, **pointers, "value": _base64(operation["value"])}


def _base64(text: str) -> str:
    try:
        return base64.b64encode(text.encode()).decode()
    except UnicodeEncodeError:
        raise InvalidInput("a value of stringData is not valid Unicode") from None
