"""Finds the objects that a patch is meant for, as the `target` of a kustomization does."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable

from .._base.errors import InvalidInput, about, some, suggestion
from .._k8s.client import Object
from .._k8s.kinds import identity

_PATTERNS = ("group", "version", "kind", "namespace", "name")
_SELECTORS = {"labelSelector": "labels", "annotationSelector": "annotations"}
_REQUIREMENT = re.compile(
    r"!\s*(?P<absent>[\w./-]+)|(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w\s.,-]*)\))?"
)


class NoMatch(InvalidInput):
    """No object is the patch's target."""


def selected(target: object, objects: list[Object]) -> list[Object]:
    with about("target"):
        if not isinstance(target, dict) or not any(target.values()):
            raise InvalidInput("it must be a mapping with a kind, a name or a selector")
        tests = [_test(key, text) for key, text in target.items() if text not in (None, "")]
    matching = [found for found in objects if all(test(found) for test in tests)]
    if not matching:
        described = ", ".join(f"{key} {text}" for key, text in target.items() if text)
        raise _no_match(described, target.get("kind") or "", target.get("name") or "", objects)
    return matching


def named_by(patch: Object, objects: list[Object]) -> Object:
    """Returns the object that a partial one names. Its namespace may be left out where that is not ambiguous."""
    metadata = patch["metadata"] if isinstance(patch.get("metadata"), dict) else {}
    version, kind, name = patch.get("apiVersion"), patch.get("kind"), metadata.get("name")
    if not (isinstance(version, str) and isinstance(kind, str) and isinstance(name, str)):
        raise InvalidInput("it names no object; give it apiVersion, kind and metadata.name, or a target")
    namespace = metadata.get("namespace")
    matching = [
        found
        for found in objects
        if (found["apiVersion"], found["kind"], found["metadata"]["name"]) == (version, kind, name)
        and (not namespace or identity(found).namespace in (namespace, ""))
    ]
    if not matching:
        raise _no_match(f"{kind} {f'{namespace}/' if namespace else ''}{name} ({version})", kind, name, objects)
    if matching[1:]:
        raise InvalidInput(f"it may mean {some([str(identity(found)) for found in matching])}; give metadata.namespace")
    return matching[0]


def _test(key: str, text: object) -> Callable[[Object], bool]:
    if key not in (*_PATTERNS, *_SELECTORS):
        known = [*_PATTERNS, *_SELECTORS]
        raise InvalidInput(f"{key} is none of {', '.join(known)}{suggestion(key, known)}")
    if not isinstance(text, str):
        raise InvalidInput(f"{key} must be text")
    if key in _SELECTORS:
        # A comma inside parentheses separates values, not requirements.
        tests = [_requirement(part.strip()) for part in re.split(r",(?![^()]*\))", text)]
        return lambda found: all(test(found["metadata"].get(_SELECTORS[key], {})) for test in tests)
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise InvalidInput(f"{key}: {text!r} is not a regular expression: {error.msg}") from None
    return lambda found: bool(pattern.fullmatch(_fields(found)[key]))


def _fields(found: Object) -> dict[str, str]:
    return {**identity(found)._asdict(), "version": found["apiVersion"].rpartition("/")[2]}


def _requirement(text: str) -> Callable[[dict[str, str]], bool]:
    parts = _REQUIREMENT.fullmatch(text)
    if parts is None:
        raise InvalidInput(f"{text!r} is not a selector such as app=web or tier in (a, b)")
    if not (parts["sign"] or parts["word"]):
        return lambda labels: parts["key"] in labels if parts["key"] else parts["absent"] not in labels
    listed = [value.strip() for value in (parts["value"] or parts["values"] or "").split(",")]
    is_negated = (parts["sign"] or parts["word"]) in ("!=", "notin")
    return lambda labels: (labels.get(parts["key"]) in listed) != is_negated


def _no_match(described: str, kind: str, name: str, objects: list[Object]) -> NoMatch:
    def likeness(found: Object) -> float:
        pairs = ((kind, found["kind"]), (name, found["metadata"]["name"]))
        return sum(difflib.SequenceMatcher(None, given.lower(), real.lower()).ratio() for given, real in pairs)

    nearest = [
        f"{identity(found)} ({found['apiVersion']})" for found in sorted(objects, key=likeness, reverse=True)[:3]
    ]
    return NoMatch(
        f"no addon's object matches {described}" + (f"; the nearest: {', '.join(nearest)}" if nearest else "")
    )
