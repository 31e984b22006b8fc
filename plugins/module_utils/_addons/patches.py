"""Patches the addons' objects on a control plane, with the kustomize that is part of kubectl."""

from __future__ import annotations

import copy
import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base import codec, timeouts
from .._base.errors import Failure, InvalidInput, about
from .._host import commands
from .._k8s.client import Object
from .._k8s.kinds import SECRET, Identity, identity
from . import sources

NO_RENAME = "a patch cannot change an object's apiVersion, kind, name or namespace"
# Kustomize reads only files. These may hold Secrets, so they stay in memory.
_MEMORY, _PREFIX = "/dev/shm", "boatyard-patches-"
_ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class Patch:
    # This says where the user gave the patch. One that has several targets becomes several with the same place.
    place: str
    # These are the fields of the object's Identity.
    target: list[str]
    # A mapping is a strategic merge patch, and a list is a JSON patch.
    body: Any
    # The fields at these JSON pointers must stay. Each is given with the variable that sets it.
    fixed: dict[str, str] = field(default_factory=dict)

    @property
    def named(self) -> Identity:
        return Identity(*self.target)


def patched(objects: list[Object], patches: list[Patch], kubectl: str) -> dict[Identity, Object]:
    """Returns the objects that have patches. One call of kubectl does all, unless a patch is at fault."""
    if not patches:
        return {}
    if not commands.exists(kubectl):
        raise Failure(f"addons_patches needs {kubectl}, which boatyard.kube.bootstrap installs with the API server")
    originals = {identity(found): found for found in objects}
    try:
        return _kustomized(originals, patches, kubectl)
    except InvalidInput:
        _name_the_fault(originals, patches, kubectl)
        raise Failure("addons_patches: kubectl applies each of the patches, but not all together") from None


def value_at(found: Any, pointer: str, default: object = None) -> Any:
    """Follows a JSON pointer through mappings. Its keys must need no escapes."""
    for key in pointer.split("/")[1:]:
        if not isinstance(found, dict) or key not in found:
            return default
        found = found[key]
    return found


def set_by_variable(pointer: str, variable: str) -> InvalidInput:
    return InvalidInput(f"other settings follow from {pointer}, so set it with {variable}")


def _name_the_fault(originals: dict[Identity, Object], patches: list[Patch], kubectl: str) -> None:
    """Raises the error of the first patch that fails. Each runs with only its own objects, which kubectl may quote."""
    for place, end in {patch.place: end for end, patch in enumerate(patches, 1)}.items():
        targets = {patch.named for patch in patches if patch.place == place}
        with about(place):
            _kustomized(originals, [patch for patch in patches[:end] if patch.named in targets], kubectl)


def _kustomized(originals: dict[Identity, Object], patches: list[Patch], kubectl: str) -> dict[Identity, Object]:
    before = {patch.named: originals[patch.named] for patch in patches}
    after = {}
    for found in _run(list(before.values()), patches, kubectl):
        named = identity(found)
        if named not in before or found["apiVersion"] != before[named]["apiVersion"]:
            raise InvalidInput(NO_RENAME)
        with about(f"the patched {named}"):
            after[named] = sources.checked(found)
    for patch in patches:
        if patch.named not in after:
            raise InvalidInput(
                f"kustomize drops {patch.named}; has it the annotation config.kubernetes.io/local-config?"
            )
        for pointer, variable in patch.fixed.items():
            if value_at(after[patch.named], pointer) != value_at(before[patch.named], pointer):
                raise set_by_variable(pointer, variable)
    return after


def _remove_abandoned() -> None:
    """Removes what a killed run has left. A newer folder may be that of a run which is at work."""
    for folder in Path(_MEMORY).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)


def _run(objects: list[Object], patches: list[Patch], kubectl: str) -> list[Object]:
    bodies = [_with_defaults(patch.body) if isinstance(patch.body, dict) else patch.body for patch in patches]
    entries = [{"target": _selector(one.named), "patch": codec.document(body)} for one, body in zip(patches, bodies)]
    files = {f"{number}.json": _with_defaults(found) for number, found in enumerate(objects)}
    files["kustomization.yaml"] = {"resources": list(files), "patches": entries}
    _remove_abandoned()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=_MEMORY) as folder:
        for name, content in files.items():
            Path(folder, name).write_text(codec.document(content), encoding="utf-8", errors="backslashreplace")
        # `kubectl kustomize` prints only YAML, which a host may not be able to read. An empty patch makes it JSON.
        arguments = ["patch", "--local", f"--kustomize={folder}", "--type=merge", "--patch={}", "--output=json"]
        done = commands.attempt(kubectl, *arguments, env={"KUBECONFIG": "/dev/null", "KUBERC": "off"})
    if done.returncode == commands.TIMED_OUT:
        raise timeouts.TimedOut(f"addons_patches: kubectl failed: {done.stderr}")
    if done.returncode != 0:
        has_secret = any(identity(found).type == SECRET for found in objects)
        reason = "its reason may quote a Secret, and is left out" if has_secret else done.stderr.strip()[-2000:]
        raise InvalidInput(f"kubectl cannot apply it: {reason.removeprefix('error: ')}")
    # Each object is indented, so only its own brace starts a line.
    found: list[Object] = json.loads("[" + done.stdout.replace("\n}\n{", "\n},{") + "]")
    return found


def _with_defaults(given: Object) -> Object:
    """Fills in what the server would, in an object or a partial one, where kustomize would go wrong without it."""
    found = copy.deepcopy(given)
    # Kustomize would make these the text "null".
    for part in {"labels", "annotations"} & found["metadata"].keys():
        found["metadata"][part] = {key: text or "" for key, text in found["metadata"][part].items()}
    # Kustomize silently ignores the patch of a port if only one side names the protocol.
    for port in _ports_in(found) if identity(found).built_in else ():
        if isinstance(port, dict) and ("port" if found["kind"] == "Service" else "containerPort") in port:
            port.setdefault("protocol", "TCP")
    return found


def _ports_in(value: object) -> Iterator[object]:
    if isinstance(value, dict) and isinstance(value.get("ports"), list):
        yield from value["ports"]
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _ports_in(item)


def _selector(named: Identity) -> dict[str, str]:
    """Kustomize takes each field as a regular expression, and an empty one matches everything."""
    return {**{key: re.escape(text) for key, text in named._asdict().items()}, "group": f"({re.escape(named.group)})"}
