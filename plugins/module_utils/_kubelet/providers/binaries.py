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
    """Asks the controller for the programs of these providers."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.names = names


def outdated(providers: Sequence[Provider], bin_dir: str) -> list[Provider]:
    """Those whose program must be installed. The kubelet exits when one is missing, so that is refused here."""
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
    """All programs, checked, by name. Nothing is installed yet."""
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


def set_aside(path: str) -> None:
    """Keeps someone else's program, to be put back when ours leaves."""
    if os.path.lexists(path) and not has_earlier(path):
        os.link(path, _aside(path), follow_symlinks=False)


def has_earlier(path: str) -> bool:
    return os.path.lexists(_aside(path))


def place(path: str, program: IO[bytes]) -> None:
    with files.replacing(path, 0o755) as stream:
        shutil.copyfileobj(program, stream)


def remove(path: str, changes: Changes) -> None:
    if has_earlier(path):
        changes.act(f"put back the earlier {path}", lambda: _put_back(path))
    else:
        changes.remove(path)


def sha256_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _put_back(path: str) -> None:
    os.replace(_aside(path), path)
    # Renaming does nothing when both are links to one file.
    if has_earlier(path):
        os.unlink(_aside(path))


def _aside(path: str) -> str:
    folder, name = os.path.split(path)
    return f"{folder}/.{name}.before"
