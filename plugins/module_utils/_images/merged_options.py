"""Merges overlapping options: `definition` with the task's other options, and `aws` with an S3 store's login."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._base.errors import Problems, about
from .._store.location import open_backend
from .._store.options import S3_OPTIONS, target_of
from .._store.store import Store
from .cluster.secrets import secret_reader
from .custom_resource.spec import options_from

_AWS_LOGIN = ("access_key", "secret_key", "session_token", "secret_name", "profile")


def names_aws_login(options: Mapping[str, Any]) -> bool:
    return any(options.get(alias) for name in _AWS_LOGIN for alias in (name, *S3_OPTIONS[name]["aliases"]))


def with_aws_login(storage: Mapping[str, Any] | None, login: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Adds the login to an S3 store that has none of its own."""
    s3 = (storage or {}).get("s3")
    if not storage or not isinstance(s3, Mapping) or target_of(storage) != "S3" or names_aws_login(s3):
        return storage
    return {**storage, "s3": {**s3, **login}}


def open_store(params: Mapping[str, Any]) -> Store:
    storage = with_aws_login(params["storage"], params.get("aws") or {})
    return Store(open_backend(params["base_path"] or "", storage, secret_reader(params)))


def with_definition(params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Merges `definition` into the other options. Raises if the two give different values for one option."""
    if not params.get("definition"):
        return params
    with about("definition"):
        defined = options_from(params["definition"])
    problems = Problems()
    joined = _joined(params, defined, "", problems)
    problems.raise_if_any()
    return joined


def _joined(beside: Mapping[str, Any], defined: Mapping[str, Any], prefix: str, problems: Problems) -> dict[str, Any]:
    joined = dict(beside)
    for option, value in defined.items():
        other = beside.get(option)
        if option == "target" and prefix == "storage." and isinstance(other, str):
            other = other.strip().upper()
        if other in (None, "", []):
            joined[option] = value
        elif isinstance(value, Mapping) and isinstance(other, Mapping):
            joined[option] = _joined(other, value, f"{prefix}{option}.", problems)
        elif value not in (other, "", []):
            # The values may be keys, so they are not shown.
            problems.add(f"{prefix}{option}: definition gives it, or defaults it to, another value; set it there")
    return joined
