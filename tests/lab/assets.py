"""Downloads a maker's file, or makes its like from programs. Both fill the same layout: bin/ and mirror/HOST/PATH."""

import hashlib
import shutil
import tarfile
import time
import urllib.request
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError

from .releases import Asset
from .settings import LabError

# The wrapping is what a parser has to cope with; there is no key to sign with.
_SIGNED = """-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

{}-----BEGIN PGP SIGNATURE-----

bm90IGEgc2lnbmF0dXJl
-----END PGP SIGNATURE-----
"""


def _place(folder: Path, url: str, version: str) -> Path:
    path = folder / "mirror" / url.format(v=version).partition("://")[2]
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pack(asset: Asset, version: str, folder: Path) -> None:
    path = _place(folder, asset.url, version)
    if asset.program:
        path.hardlink_to(folder / "bin" / asset.program)
    else:
        with tarfile.open(path, "w:gz", compresslevel=1) as archive:
            archive.add(folder / "bin", asset.folder.format(v=version))
    digest = _sha256(path)
    line = f"{digest}  {path.name}\n"
    forms = {"bare": digest, "lines": line, "signed": _SIGNED.format(line)}
    _place(folder, asset.checksum_url, version).write_text(forms[asset.checksum_form])


def _get(url: str, path: Path) -> None:
    for attempt in range(3):
        try:
            with urllib.request.urlopen(url, timeout=60) as response, path.open("wb") as file:
                shutil.copyfileobj(response, file)
                if response.length:
                    raise HTTPException("the connection was cut")
            return
        except (OSError, HTTPException) as error:
            if attempt == 2 or (isinstance(error, HTTPError) and error.code < 500):
                raise LabError(f"cannot download {url}: {error}") from error
            time.sleep(attempt)


def _listed(checksums: str, name: str) -> str | None:
    if len(words := checksums.split()) == 1:
        return words[0]
    rows = [row for row in map(str.split, checksums.splitlines()) if len(row) == 2]
    return next((digest for digest, file in rows if PurePosixPath(file.lstrip("*")).name == name), None)


def download(asset: Asset, version: str, folder: Path) -> None:
    path, checksums = _place(folder, asset.url, version), _place(folder, asset.checksum_url, version)
    _get(asset.checksum_url.format(v=version), checksums)
    _get(asset.url.format(v=version), path)
    if _listed(checksums.read_text(), path.name) != _sha256(path):
        raise LabError(f"{asset.url.format(v=version)} does not have the checksum that {checksums.name} gives")
    programs = folder / "bin"
    programs.mkdir(exist_ok=True)
    if asset.program:
        path.chmod(0o755)
        (programs / asset.program).hardlink_to(path)
        return
    with tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            is_program = member.isfile() and member.mode & 0o100
            wanted = is_program and name.parent == PurePosixPath(asset.folder.format(v=version))
            if wanted and (content := archive.extractfile(member)):
                (programs / name.name).write_bytes(content.read())
                (programs / name.name).chmod(0o755)
