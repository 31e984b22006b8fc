"""Calls providers as the kubelet would for an image, and reports the outcome. No result contains a password."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._base.errors import Failure, InvalidInput
from ..._base.image_patterns import login_pattern, matches
from ..._base.timeouts import TimedOut, ran_out, stretched
from ..._host.commands import SYSTEM_PATH
from .config import HIDDEN, Entry, go_duration
from .patterns import repository_of, serves

TIMEOUT_SECONDS = 60
_RESPONSE = "CredentialProviderResponse"
_RESPONSE_FIELDS = {"apiVersion", "kind", "cacheKeyType", "cacheDuration", "auth"}
_CACHE_KEY_TYPES = ("Image", "Registry", "Global")


def probe(image: str, entries: Sequence[Entry], bin_dir: str, environment: Mapping[str, str]) -> list[dict[str, Any]]:
    """Returns an outcome for each provider that the kubelet would ask. `environment` is the kubelet's."""
    outcomes = [
        {"image": image, "provider": entry["name"], **_outcome(repository_of(image), entry, bin_dir, environment)}
        for entry in entries
        if serves(entry, image)
    ]
    unmatched = {"outcome": "unmatched", "msg": f"no provider's matchImages matches {repository_of(image)}"}
    return outcomes or [{"image": image, "provider": "", **unmatched}]


def faults(outcomes: Sequence[Mapping[str, Any]]) -> list[str]:
    """Returns why images got no login. A login from one provider is enough for an image."""
    fine = {item["image"] for item in outcomes if item["outcome"] in ("ok", "skipped")}
    return [f"probe of {item['image']}: {item['msg']}" for item in outcomes if item["image"] not in fine]


def _outcome(repository: str, entry: Entry, bin_dir: str, environment: Mapping[str, str]) -> dict[str, Any]:
    name = entry["name"]
    if (entry.get("tokenAttributes") or {}).get("requireServiceAccount"):
        return {"outcome": "skipped", "msg": f"{name} is only called with a pod's service account token"}
    own = {str(variable.get("name")): str(variable.get("value") or "") for variable in entry.get("env") or ()}
    try:
        output = _call(
            f"{bin_dir}/{name}", entry, repository, {"PATH": SYSTEM_PATH, **environment, **own}, own.values()
        )
        response = _response(output, entry)
    except Failure as failure:
        return {"outcome": "failed", "msg": f"{name} {failure}"}
    auth = response.get("auth") or {}
    keys = sorted((key for key in auth if _applies(key, repository)), key=login_pattern, reverse=True)
    if not keys:
        return {"outcome": "failed", "msg": f"{name} gave no login whose key matches {repository}"}
    secrets = [*own.values(), *(login.get("password") or "" for login in auth.values())]
    username = auth[keys[0]].get("username") or ""
    return {
        "outcome": "ok",
        "msg": f"{name} gave a login for {repository}",
        "username": HIDDEN if username and username in secrets else username,
        "cache_key_type": response["cacheKeyType"],
        "cache_duration": response.get("cacheDuration") or entry.get("defaultCacheDuration"),
    }


def _applies(key: str, repository: str) -> bool:
    pattern = login_pattern(key)
    return matches(pattern, repository) or (pattern == "index.docker.io" and repository.startswith("docker.io/"))


def _call(program: str, entry: Entry, repository: str, environment: dict[str, str], secrets: Iterable[str]) -> str:
    request = {"apiVersion": entry.get("apiVersion"), "kind": "CredentialProviderRequest", "image": repository}
    try:
        done = subprocess.run(
            [program, *map(str, entry.get("args") or ())],
            input=json.dumps(request) + "\n",
            env=environment,
            cwd="/",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=stretched(TIMEOUT_SECONDS),
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TimedOut(f"did not answer: {ran_out(stretched(TIMEOUT_SECONDS))}") from None
    except OSError as error:
        raise Failure(f"cannot be run: {error.strerror}") from None
    if done.returncode:
        # If the provider began to answer before it failed, its output may hold a password that we cannot recognise.
        message = "" if done.stdout.strip() else done.stderr.strip()
        for secret in sorted(filter(None, map(str.strip, secrets)), key=len, reverse=True):
            message = message.replace(secret, HIDDEN)
        raise Failure(f"exited with status {done.returncode}" + (f": {message[-500:]}" if message else ""))
    return done.stdout


def _response(output: str, entry: Entry) -> dict[str, Any]:
    """Parses the response as strictly as the kubelet does. The errors quote nothing from it."""
    try:
        response = json.loads(output)
    except ValueError:
        response = None
    if not isinstance(response, dict):
        raise Failure("did not answer with one JSON object")
    if (response.get("kind"), response.get("apiVersion")) != (_RESPONSE, entry.get("apiVersion")):
        raise Failure(f"did not answer with the kind {_RESPONSE} and the apiVersion {entry.get('apiVersion')}")
    if response.keys() - _RESPONSE_FIELDS:
        raise Failure(f"answered with a field other than {', '.join(sorted(_RESPONSE_FIELDS))}")
    if response.get("cacheKeyType") not in _CACHE_KEY_TYPES:
        raise Failure(f"answered with a cacheKeyType other than {', '.join(_CACHE_KEY_TYPES)}")
    try:
        go_duration("0" if response.get("cacheDuration") is None else response["cacheDuration"])
    except InvalidInput:
        raise Failure("answered with a cacheDuration that is no duration such as 10m") from None
    auth = response.get("auth") or {}
    if not isinstance(auth, dict) or not all(map(_is_login, auth.values())):
        raise Failure("answered with an auth that is no mapping of patterns to username and password")
    return response


def _is_login(login: object) -> bool:
    if not isinstance(login, dict):
        return False
    return login.keys() <= {"username", "password"} and all(isinstance(part, str) for part in login.values())
