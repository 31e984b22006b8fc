"""Puts providers' programs into the kubelet's folder, and takes them out again."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

from ..._base.errors import Failure, Problems
from ..._host import artifacts, files
from ..._host.files import Changes
from .declared import Provider


class NotUploaded(Exception):
    """Asks the controller for the programs of the providers that `args` names."""


def outdated(providers: Sequence[Provider], bin_dir: str) -> list[Provider]:
    """Returns the providers whose program must be installed.

    It refuses a missing program that has no source, since the kubelet would exit.
    """
    problems, found = Problems(), []
    for provider in providers:
        path = f"{bin_dir}/{provider.name}"
        usable = os.path.isfile(path) and os.access(path, os.X_OK)
        if usable and (not provider.binary.sha256 or provider.binary.sha256 == sha256_of(path)):
            continue
        if os.path.isdir(path):
            problems.add(f"provider {provider.name}: {path} is a folder; remove it")
        elif provider.binary.src or provider.binary.url:
            found.append(provider)
        else:
            fault = "has another checksum" if usable else "is missing or not executable"
            problems.add(f"provider {provider.name}: {path} {fault}; give url with checksum, or src")
    problems.raise_if_any()
    return found


def fetch(providers: Sequence[Provider], uploads: str, stack: ExitStack) -> dict[str, IO[bytes]]:
    """Returns each program by its provider's name, with its checksum verified. It installs nothing."""
    if not uploads and (names := [provider.name for provider in providers if provider.binary.src]):
        raise NotUploaded(*names)
    programs: dict[str, IO[bytes]] = {}
    for provider in providers:
        binary, name = provider.binary, provider.name
        if binary.src:
            upload = f"{uploads}/{artifacts.upload_name(name)}"
            programs[name], actual = stack.enter_context(open(upload, "rb")), sha256_of(upload)  # noqa: SIM115
        else:
            programs[name] = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            actual = artifacts.download_url(binary.url, programs[name])
        if actual != binary.sha256:
            raise Failure(
                f"provider {name}: wrong checksum: {binary.src or artifacts.shown_url(binary.url)} has SHA-256 "
                f"{actual}, not {binary.sha256}. Nothing was installed"
            )
    return programs


def back_up(path: str) -> None:
    """Keeps a link to someone else's program, so that it can be restored when ours is removed."""
    if os.path.lexists(path) and not has_backup(path):
        os.link(path, _backup_path(path), follow_symlinks=False)


def has_backup(path: str) -> bool:
    return os.path.lexists(_backup_path(path))


def write(path: str, program: IO[bytes]) -> None:
    with files.replacing(path, 0o755) as stream:
        shutil.copyfileobj(program, stream)


def remove(path: str, changes: Changes) -> None:
    if has_backup(path):
        changes.act(f"put back the earlier {path}", lambda: _restore_backup(path))
    else:
        changes.remove(path)


def sha256_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _restore_backup(path: str) -> None:
    os.replace(_backup_path(path), path)
    # A rename does nothing when both names are links to one file, so the backup may still be there.
    if has_backup(path):
        os.unlink(_backup_path(path))


def _backup_path(path: str) -> str:
    folder, name = os.path.split(path)
    return f"{folder}/.{name}.before"
