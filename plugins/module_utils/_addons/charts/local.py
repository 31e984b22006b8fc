"""Reads a chart's folder or archive, and files of values, on the controller."""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import os
import tarfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..._base import codec, values, yaml_documents
from ..._base.errors import InvalidInput, about
from ..sources import as_json
from .model import Chart

# Helm keeps a release in one Secret of 1 MiB, so no chart that can be installed comes near this.
MAX_CHART_BYTES = 64 << 20

Files = dict[str, bytes]


def read_chart(given: str) -> Chart:
    """The digest covers only the files' names and content, so a new checkout or package is the same chart."""
    path = Path(os.path.expanduser(given))
    try:
        files = _limited(_in_folder(path) if path.is_dir() else _in_archive(path))
        archive = _packed(files) if path.is_dir() else path.read_bytes()
    except FileNotFoundError as error:
        raise InvalidInput(f"{error.filename} is not on the controller; a chart of a repository needs repo") from None
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        raise InvalidInput(f"{given} is neither a folder nor a whole archive from `helm package`") from None
    except OSError as error:
        raise InvalidInput(f"{error.filename} cannot be read: {error.strerror}") from None
    if "Chart.yaml" not in files:
        raise InvalidInput(f"{given} has no Chart.yaml")
    with about(f"Chart.yaml of {given}"):
        found = yaml_documents.documents_in_text(yaml_documents.text_of(files["Chart.yaml"], "replace"), numbers=False)
        metadata = values.mapping(found[0] if found else {})
        if not metadata.get("name") or not metadata.get("version"):
            raise InvalidInput("it needs a name and a version")
    if metadata.get("dependencies") and not any(name.startswith("charts/") for name in files):
        raise InvalidInput(f"{given} lacks its dependencies in charts/; run `helm dependency build` on its folder")
    digest = codec.digest({name: hashlib.sha256(content).hexdigest() for name, content in files.items()})
    return Chart(str(metadata["name"]), str(metadata["version"]), digest, base64.b64encode(archive).decode())


def read_values(given: object) -> dict[str, Any]:
    """Reads a mapping, or YAML text. No error quotes it."""
    return _merged(yaml_documents.documents_in_text(given, like_helm=True) if isinstance(given, str) else [given])


def read_values_file(given: str) -> dict[str, Any]:
    documents = yaml_documents.documents_in_file(Path(os.path.expanduser(given)), like_helm=True)
    if documents and str(documents[0]).startswith("$ANSIBLE_VAULT"):
        raise InvalidInput("it is encrypted; give it in values with the lookup ansible.builtin.file, which decrypts")
    return _merged(documents)


def _merged(documents: list[Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for document in documents:
        if document is not None and not isinstance(document, dict):
            raise InvalidInput("it is not a mapping")
        result = values.merged(result, as_json(document or {}))
    return result


def _limited(found: Iterator[tuple[str, bytes]]) -> Files:
    files, size = {}, 0
    for name, content in found:
        files[name] = content
        size += len(content)
        if size > MAX_CHART_BYTES:
            raise InvalidInput(f"it is larger than the limit of {MAX_CHART_BYTES >> 20} MiB; see its .helmignore")
    return files


def _in_archive(path: Path) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path, "r:gz") as archive:
        for member in archive:
            if content := archive.extractfile(member) if member.isfile() else None:
                yield member.name.partition("/")[2], content.read(MAX_CHART_BYTES + 1)


def _in_folder(top: Path) -> Iterator[tuple[str, bytes]]:
    if not (top / "Chart.yaml").exists():
        return
    rules = _ignore_rules(top / ".helmignore")
    pending: list[tuple[Path, list[Path]]] = [(top, [])]
    while pending:
        folder, above = pending.pop()
        if folder.resolve() in above:
            raise InvalidInput(f"the link {folder} leads to a folder that holds it")
        for path in folder.iterdir():
            name = path.relative_to(top).as_posix()
            if any(_matches(rule, name, path.is_dir()) for rule in rules):
                continue
            if path.is_dir():
                pending.append((path, [*above, folder.resolve()]))
            elif not path.is_file():
                raise InvalidInput(f"{path} is a broken link or a special file")
            else:
                with path.open("rb") as stream:
                    yield name, stream.read(MAX_CHART_BYTES + 1)


def _ignore_rules(file: Path) -> list[str]:
    text = yaml_documents.text_of(file.read_bytes(), "replace") if file.exists() else ""
    rules = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    if any(rule.startswith("!") or "**" in rule for rule in rules):
        raise InvalidInput(f"{file} has a rule with ! or **; take it out, or give the archive from `helm package`")
    return [*rules, "templates/.?*", ".git"]


def _matches(rule: str, name: str, is_folder: bool) -> bool:
    """As in Helm, a rule with a slash is for the whole path, and any other is for a name at any depth."""
    if rule.endswith("/") and not is_folder:
        return False
    patterns = rule.strip("/").replace("[^", "[!").split("/")
    parts = name.split("/") if "/" in rule.rstrip("/") else name.split("/")[-1:]
    return len(parts) == len(patterns) and all(map(fnmatchcase, parts, patterns))


def _packed(files: Files) -> bytes:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(f"chart/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(stream.getvalue(), compresslevel=3, mtime=0)
