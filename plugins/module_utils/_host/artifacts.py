"""Installs released binaries into versioned folders, only ever after checking them.

Most that import it download nothing, so what only a download needs is imported late.
"""

from __future__ import annotations

import base64
import hashlib
import http.client
import json
import os
import posixpath
import re
import shutil
import tempfile
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from .._base import codec, paths
from .._base.addresses import without_password
from .._base.errors import NO_ROOM, Failure, Warn
from .._base.timeouts import described, stretched
from . import commands, files, packages
from .config_check import ConfigCheck, check_configs
from .files import Changes, File
from .flag_check import FlagCheck, check_all
from .module_call import ModuleCall
from .program_check import ProgramCheck, check_programs

ATTEMPTS = 4
MAX_CHECKSUM_FILE = 1 << 20
MAX_DOWNLOAD = 2 << 30
# A server gets this long to say that it has an optional artifact. If it has not, it is left alone for a day.
OFFER_SECONDS = 5
ASK_AGAIN_SECONDS = 86400
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Artifact:
    # These are the upstream URLs without their scheme, which are also the paths in a mirror and in a folder.
    source: str
    checksum_source: str
    sha256: str
    folder: str
    # These programs are taken from an archive. For a bare binary, the only entry is the name to give it.
    programs: list[str]
    # The run goes on without it if it cannot be downloaded.
    optional: bool = False

    @property
    def receipt(self) -> str:
        return f"{self.folder}/.{posixpath.basename(self.source)}.json"

    def program(self, name: str) -> str:
        return f"{self.folder}/bin/{name}"


@dataclass(frozen=True)
class Downloads:
    artifacts: list[Artifact] = field(default_factory=list)
    mirror: str = ""
    proxy_environment: dict[str, str] = field(default_factory=dict)
    # If the files are on the controller, the host asks for those it lacks and then finds them in `uploads`.
    from_controller: bool = False
    uploads: str = ""


@dataclass(frozen=True)
class ArtifactsSpec:
    """What a host gets ready before any service is touched: its binaries, and each one's check of its flags."""

    downloads: Downloads
    flag_checks: list[FlagCheck]
    package_manager: str
    config_checks: list[ConfigCheck] = field(default_factory=list)
    # This maps each symbolic link to a program that belongs to no component.
    links: dict[str, str] = field(default_factory=dict)
    # These configure such programs. A file that someone else has written stays.
    command_files: list[File] = field(default_factory=list)
    program_checks: list[ProgramCheck] = field(default_factory=list)
    # These are installed during the downloads. The module host_setup tries again, and reports a failure.
    early_packages: list[str] = field(default_factory=list)


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module artifacts."""
    preparation, changes = codec.loads(ArtifactsSpec, call.params["spec"]), call.changes
    with changes.locking(paths.STATE):
        check_programs(preparation.program_checks, before_packages=True)
        downloads = preparation.downloads
        if not downloads.from_controller and not downloads.mirror.startswith("http://"):
            packages.ensure(preparation.package_manager, ["ca-certificates"], downloads.proxy_environment, changes)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            installing = pool.submit(_install_early_packages, preparation, changes.check_mode)
            _install_and_check(preparation, changes, call.warn)
        for action in installing.result():
            changes.note(action)
    return changes.result()


def _install_early_packages(preparation: ArtifactsSpec, check_mode: bool) -> list[str]:
    """Returns what was done."""
    changes, environment = Changes(check_mode), preparation.downloads.proxy_environment
    try:
        packages.ensure(preparation.package_manager, preparation.early_packages, environment, changes)
    except Failure:
        return []
    return [] if check_mode else changes.actions


def _install_and_check(preparation: ArtifactsSpec, changes: Changes, warn: Warn) -> None:
    downloads = preparation.downloads
    install(replace(downloads, artifacts=[item for item in downloads.artifacts if not item.optional]), changes)
    absent = [
        item.program(name)
        for item in downloads.artifacts
        if item.optional and not _install_if_offered(item, downloads, changes, warn)
        for name in item.programs
    ]
    for path, target in preparation.links.items():
        if target not in absent and files.is_ours_to_link(path, paths.RELEASES):
            changes.link(path, target)
    for file in preparation.command_files:
        if not os.path.lexists(file.path) or files.is_ours(file.path):
            changes.write(file)
    check_all(preparation.flag_checks, changes.check_mode)
    check_configs(preparation.config_checks)


def upload_name(source: str) -> str:
    return quote(source, safe="")


def install(downloads: Downloads, changes: Changes) -> None:
    missing = [artifact for artifact in downloads.artifacts if not _is_installed(artifact)]
    for artifact in missing:
        changes.note(f"install {artifact.source}")
    if changes.check_mode or not missing:
        return
    if downloads.from_controller and not downloads.uploads:
        wanted = [item.source for item in missing] + [item.checksum_source for item in missing if not item.sha256]
        raise Failure("files are needed from the controller", wanted=wanted)
    from concurrent.futures import ThreadPoolExecutor

    os.environ.update(downloads.proxy_environment)
    with ThreadPoolExecutor(4) as pool:
        errors = [job.exception() for job in [pool.submit(_install, item, downloads) for item in missing]]
    if any(errors):
        for artifact in missing:
            _remove_empty_folders(artifact)
        raise Failure("\n".join(str(error) for error in errors if error))


def checksum_in(listing: str, name: str) -> str | None:
    """Finds `name` in a checksum file: a bare hash, or `HASH  NAME` lines with anything around them."""
    listing = listing.lstrip("\ufeff").strip()
    if re.fullmatch(r"[0-9a-fA-F]{64}", listing):
        return listing.lower()
    for digest, path in re.findall(r"^([0-9a-fA-F]{64})[ \t]+\*?(\S+)", listing, re.M):
        if posixpath.basename(path) == name:
            return str(digest).lower()
    return None


def _is_installed(artifact: Artifact) -> bool:
    try:
        receipt = json.loads(files.read(artifact.receipt) or "")
        whole = all(os.path.getsize(artifact.program(name)) == receipt["sizes"][name] for name in artifact.programs)
        return whole and artifact.sha256 in ("", receipt["sha256"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _install_if_offered(artifact: Artifact, downloads: Downloads, changes: Changes, warn: Warn) -> bool:
    """Tells whether the host has an optional artifact now, or would have it without check mode."""
    if _is_installed(artifact):
        return True
    # Our link would hide the user's own command, wherever that is in the PATH.
    theirs = shutil.which(artifact.programs[0], path=commands.SYSTEM_PATH)
    if theirs and not files.is_ours_to_link(theirs, paths.RELEASES):
        return False
    attempt = codec.digest([artifact, downloads.mirror, downloads.proxy_environment])
    missed = File(f"{paths.STATE}/applied/no-{artifact.programs[0]}", attempt, 0o600)
    if files.read(missed.path) == attempt and time.time() - os.path.getmtime(missed.path) < ASK_AGAIN_SECONDS:
        return False
    os.environ.update(downloads.proxy_environment)
    sources = [artifact.source, *([] if artifact.sha256 else [artifact.checksum_source])]
    if all(is_offered(url_of(source, downloads)) for source in sources):
        try:
            if not changes.check_mode:
                _install(artifact, downloads)
        except Failure as failure:
            warn(f"the run goes on without {artifact.programs[0]}: {failure}")
            _remove_empty_folders(artifact)
        else:
            changes.note(f"install {artifact.source}")
            return True
    if changes.check_mode:
        changes.unfinished = True
    else:
        files.store(missed)
    return False


def is_offered(url: str) -> bool:
    try:
        open_url(url, OFFER_SECONDS).close()
    except (OSError, http.client.HTTPException):
        return False
    return True


def _install(artifact: Artifact, downloads: Downloads) -> None:
    expected = artifact.sha256 or _published_checksum(artifact, downloads)
    files.make_folders(artifact.folder)
    is_archive = artifact.source.endswith((".tar.gz", ".tgz"))
    with files.writing(artifact.folder), _download_file(artifact, is_archive) as download:
        actual = _fetch(artifact.source, downloads, download, MAX_DOWNLOAD)
        if actual != expected:
            origin = "the configured checksum" if artifact.sha256 else artifact.checksum_source
            raise Failure(
                f"wrong checksum for {artifact.source}: the file has SHA-256 {actual}, but {origin} says {expected}. "
                "Nothing of it was installed; check the mirror and kube_artifact_checksums"
            )
        if is_archive:
            _unpack(artifact, download)
    sizes = {name: os.path.getsize(artifact.program(name)) for name in artifact.programs}
    files.store(File(artifact.receipt, json.dumps({"format": 1, "sha256": actual, "sizes": sizes})))


def _remove_empty_folders(artifact: Artifact) -> None:
    """An empty folder would pass for the previous release when old ones are pruned."""
    for folder in (f"{artifact.folder}/bin", artifact.folder):
        with suppress(OSError):
            os.rmdir(folder)


def _download_file(artifact: Artifact, is_archive: bool) -> AbstractContextManager[IO[bytes]]:
    """A bare binary is written only once. It gets its name and its mode when the block has ended without an error."""
    if is_archive:
        return tempfile.TemporaryFile(dir=artifact.folder)
    return files.replacing(artifact.program(artifact.programs[0]), 0o755)


def _published_checksum(artifact: Artifact, downloads: Downloads) -> str:
    with files.writing(tempfile.gettempdir()), tempfile.TemporaryFile() as listing:
        _fetch(artifact.checksum_source, downloads, listing, MAX_CHECKSUM_FILE)
        found = checksum_in(listing.read().decode(errors="replace"), posixpath.basename(artifact.source))
    if found is None:
        raise Failure(f"{artifact.checksum_source} has no checksum for {artifact.source}; set kube_artifact_checksums")
    return found


def _unpack(artifact: Artifact, download: IO[bytes]) -> None:
    import tarfile

    # Members are read by base name and written under names of ours, so no archive decides a path.
    wanted = set(artifact.programs)
    with tarfile.open(fileobj=download, mode="r:gz") as archive:
        for member in archive:
            name = posixpath.basename(member.name)
            content = archive.extractfile(member) if member.isfile() and name in wanted else None
            if content:
                _place(artifact.program(name), content)
                wanted.remove(name)
            if not wanted:
                break
    if wanted:
        raise Failure(f"{artifact.source} does not contain {', '.join(sorted(wanted))}")


def _place(path: str, content: IO[bytes]) -> None:
    with files.replacing(path, 0o755) as program:
        shutil.copyfileobj(content, program, _CHUNK)


def _fetch(source: str, downloads: Downloads, into: IO[bytes], limit: int) -> str:
    """Fills and rewinds `into`, and returns its SHA-256."""
    if downloads.uploads:
        with open(f"{downloads.uploads}/{upload_name(source)}", "rb") as upload:
            return _copy(upload, into, source, limit)
    return download_url(url_of(source, downloads), into, limit)


def url_of(source: str, downloads: Downloads) -> str:
    return f"{downloads.mirror}/{source}" if downloads.mirror else f"https://{source}"


def download_url(url: str, into: IO[bytes], limit: int = MAX_DOWNLOAD) -> str:
    """Fills and rewinds `into`, and returns its SHA-256."""
    # Names are imported, because in a thread a module can be ready before it is an attribute of its package.
    from urllib.error import HTTPError

    attempt = 1
    while True:
        try:
            with open_url(url) as response:
                digest = _copy(response, into, shown_url(url), limit)
                if response.length:
                    raise http.client.IncompleteRead(b"", response.length)
                return digest
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise
            final = isinstance(error, HTTPError) and error.code < 500 and error.code != 429
            if final or attempt == ATTEMPTS:
                raise Failure(f"cannot download {shown_url(url)}: {described(error)}") from error
        time.sleep(attempt)
        attempt += 1


def open_url(url: str, timeout: float = 30) -> http.client.HTTPResponse:
    """Sends the login in the URL only to its own server, and not where that redirects to."""
    from urllib.request import Request, build_opener

    parts = urlsplit(url)
    request = Request(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())
    if parts.username:
        login = base64.b64encode(f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {login}")
    response: http.client.HTTPResponse = build_opener().open(request, timeout=stretched(timeout))
    return response


def shown_url(url: str) -> str:
    """Returns the URL without its login and its query, which in a signed URL is a credential too."""
    return without_password(url.partition("?")[0])


def _copy(stream: IO[bytes], into: IO[bytes], source: str, limit: int) -> str:
    into.seek(0)
    into.truncate()
    digest = hashlib.sha256()
    while chunk := stream.read(_CHUNK):
        digest.update(chunk)
        into.write(chunk)
        if into.tell() > limit:
            raise Failure(f"{source} is larger than the limit of {limit >> 20} MiB")
    into.seek(0)
    return digest.hexdigest()
