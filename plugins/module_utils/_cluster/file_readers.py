"""Finds the components that read each entry of `host_files`, and checks that they can."""

from __future__ import annotations

import dataclasses
import posixpath
import re
import stat
from collections.abc import Iterator
from contextlib import suppress

from .._base.errors import InvalidInput, Problems
from .._components.common.definition import Definition
from .._components.common.host_files import READERS, VARIABLE, HostFile
from .._components.common.options import ProgramOptions
from .._components.common.settings import Settings
from .._host import named_files
from . import registry


def resolved(settings: Settings, problems: Problems) -> Settings:
    """Fills in each file's readers and owner. Only variables decide, so a worker knows what is not meant for it."""
    entries = settings.host.files
    if not entries:
        return settings
    definitions = [definition for definition in registry.DEFINITIONS if definition.role in READERS]
    texts = {entry.dest: _text(entry) for entry in entries}
    read = {definition.role: _read_by(definition, settings, texts) for definition in definitions}
    found = []
    for entry in entries:
        readers = [definition for definition in definitions if entry.dest in read[definition.role]]
        users = sorted({reader.opens_files_as for reader in readers if reader.opens_files_as})
        owner = entry.owner or (users[0] if len(users) == 1 else "")
        found.append(dataclasses.replace(entry, read_by=[reader.role for reader in readers], owner=owner))
        for user in users:
            if fault := _fault(found[-1], user):
                problems.add(f"{VARIABLE}: {entry.dest} {fault}")
    return settings.with_options(host=dataclasses.replace(settings.host, files=found))


def names(text: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w./-])(?:\./)?{re.escape(path)}(?![\w./-])", text))


def _read_by(definition: Definition, settings: Settings, texts: dict[str, str]) -> set[str]:
    """`texts` has the content of each host file, which may name others."""
    options = getattr(settings, definition.role)
    sources: list[object] = [options]
    if isinstance(options, ProgramOptions):
        sources += [settings.kube.extra_args, settings.kube.kubeconfig if hasattr(options, "kubeconfig") else None]
    # What cannot be read is reported when the component is planned.
    with suppress(InvalidInput):
        sources.append(definition.other_inputs(settings))
    strings = list(_strings(sources))
    waiting = [
        entry.dest
        for entry in settings.host.files
        if definition.role in entry.read_by
        or posixpath.dirname(entry.dest) in strings
        or any(names(string, entry.dest) for string in strings)
    ]
    found = set(waiting)
    while waiting:
        path = waiting.pop()
        for other in texts.keys() - found:
            if names(texts[path], other) or names(texts[path], posixpath.relpath(other, posixpath.dirname(path))):
                found.add(other)
                waiting.append(other)
    return found


def _text(entry: HostFile) -> str:
    with suppress(InvalidInput):
        return entry.text()
    return ""


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif dataclasses.is_dataclass(value):
        yield from _strings(vars(value))


def _fault(entry: HostFile, user: str) -> str:
    if entry.dest.startswith(named_files.HIDDEN):
        return f"is in a folder that is hidden from {user}; move it to /etc/kubernetes"
    owner, _, group = entry.owner.partition(":")
    # Only the host knows who is in a group of the user's own.
    by_group = stat.S_IRGRP if group not in ("", "root") else 0
    if entry.mode & (stat.S_IRUSR if owner == user else stat.S_IROTH | by_group):
        return ""
    return (
        f"is read by the user {user}, who may not with owner {entry.owner or 'root'} and mode {entry.mode:04o}; "
        "give it that owner, a group of its readers and mode '0640', or mode '0644' if it holds no secret"
    )
