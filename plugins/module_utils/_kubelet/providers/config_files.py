"""Reads the configs that a host has, and decides which one the kubelet is to read and whose providers go into it."""

from __future__ import annotations

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._base import codec
from ..._base.errors import Failure, InvalidInput
from ..._base.yaml_documents import each_document
from ..._host import files
from ..._host.files import File
from .config import KIND, Entry, config_of
from .host_config import BIN_DIR_FLAG, CONFIG_FLAG, HostConfig
from .install_record import InstallRecord

EXTENSIONS = (".json", ".yaml", ".yml")


@dataclass(frozen=True)
class Layout:
    # All providers that the kubelet will have, ours and others'.
    entries: list[Entry]
    config: File | None = None
    args: list[str] = field(default_factory=list)
    # These two mean the same as in InstallRecord.
    borrowed: File | None = None
    displaced: list[Entry] = field(default_factory=list)


def lay_out(ours: list[Entry], path: str, bin_dir: str, host: HostConfig, record: InstallRecord) -> Layout:
    """Copies someone else's config, since EKS rewrites its own at every boot. It is edited only if `path` names it."""
    if os.path.isdir(path):
        raise InvalidInput(f"config_path: {path} is a folder; name a file, which may be in it")
    theirs = _their_entries(host.config_path, path, record)
    if not ours:
        return Layout(theirs or (_their_entries(path, "", record) if path not in record.configs else []))

    if host.config_path == os.path.dirname(path) and path.endswith(EXTENSIONS):
        if twice := sorted(_names(ours) & _names(theirs)):
            raise InvalidInput(f"{host.config_path} has {', '.join(twice)} already; to replace it, unset config_path")
        beside, copied, is_read = theirs, [], True
    else:
        is_read = host.config_path == path
        beside, copied = [], [] if is_read else theirs

    borrowed = None
    if path not in record.configs:
        borrowed = record.borrowed if record.borrowed and record.borrowed.path == path else files.snapshot(path, True)
    in_place = _their_entries(path, "", record) if borrowed else []
    written = _merged(_merged(copied, in_place), ours)
    _require_programs([entry for entry in beside + written if entry not in ours], bin_dir, host)
    flags = {CONFIG_FLAG: path} if not is_read else {}
    flags.update({BIN_DIR_FLAG: bin_dir} if bin_dir != host.bin_dir else {})
    return Layout(
        beside + written,
        File(path, codec.document(config_of(written)), 0o600, borrowed=borrowed is not None),
        [f"--{flag}={value}" for flag, value in flags.items()],
        borrowed,
        [entry for entry in in_place if entry["name"] in _names(ours)],
    )


def restored_config(record: InstallRecord) -> File | None:
    """Returns the borrowed config without our entries. It is the exact original if no one else has changed it."""
    before = record.borrowed
    if before is None or not os.path.exists(before.path):
        return None
    theirs = _their_entries(before.path, "", record)
    if _by_name(theirs) == _by_name(entries_in(before.content, before.path)):
        return before
    return replace(before, content=codec.document(config_of(theirs)), mode=0o600)


def _their_entries(path: str, own_path: str, record: InstallRecord) -> list[Entry]:
    if not path or path in record.configs:
        return []
    if record.borrowed and record.borrowed.path == path:
        return _merged([entry for entry in entries_at(path) if entry["name"] not in record.names], record.displaced)
    return entries_at(path, skip=[*record.configs, *([own_path] if own_path != path else [])])


def _require_programs(kept: Sequence[Entry], bin_dir: str, host: HostConfig) -> None:
    if missing := [entry["name"] for entry in kept if not os.path.isfile(f"{bin_dir}/{entry['name']}")]:
        remedy = f"unset bin_dir to use {host.bin_dir}" if host.bin_dir not in ("", bin_dir) else "put them there"
        raise InvalidInput(f"{bin_dir} lacks the programs of providers already here ({', '.join(missing)}); {remedy}")


def _merged(first: Sequence[Entry], over: Sequence[Entry]) -> list[Entry]:
    return list(_by_name([*first, *over]).values())


def _by_name(entries: Sequence[Entry]) -> dict[str, Entry]:
    return {entry["name"]: entry for entry in entries}


def _names(entries: Sequence[Entry]) -> set[str]:
    return set(_by_name(entries))


def entries_at(path: str, skip: Container[str] = ()) -> list[Entry]:
    """Returns the providers in a file or folder, which may be absent. It skips the files in `skip`."""
    names = sorted(os.listdir(path)) if os.path.isdir(path) else None
    paths = [path] if names is None else [f"{path}/{name}" for name in names if name.endswith(EXTENSIONS)]
    wanted = (each for each in paths if each not in skip and os.path.isfile(each))
    return [entry for each in wanted for entry in entries_in(files.read(each) or "", each)]


def entries_in(text: str, path: str) -> list[Entry]:
    try:
        # The kubelet reads only the first document.
        document: Any = next(
            (found for found in each_document(text, numbers=False) if found is not None), {"kind": KIND}
        )
    except InvalidInput:
        document = {}
    entries = (document.get("providers") or []) if isinstance(document, dict) else None
    if not isinstance(entries, list) or document.get("kind") != KIND or not all(map(_is_entry, entries)):
        raise Failure(f"{path} is not a {KIND}, so its providers cannot be kept; fix or remove it")
    return entries


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        return False
    env = entry.get("env") or []
    return isinstance(env, list) and all(isinstance(variable, dict) for variable in env)
