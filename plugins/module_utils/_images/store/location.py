"""The `base_path` and `storage` options: which backend holds the store."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._base.errors import InvalidInput
from .backend import Backend
from .folder import Folder


def open_backend(base_path: str, storage: Mapping[str, Any] | None) -> Backend:
    """Validates the options and writes nothing."""
    target = (storage or {}).get("target") or "FILE"
    if target.upper() != "FILE":
        raise InvalidInput(f"storage.target: {target!r} is not a kind of store; use FILE")
    if not base_path.strip():
        raise InvalidInput("base_path: it is empty; name the folder of the store")
    path = Path(os.path.abspath(os.path.expanduser(base_path.strip())))
    existing = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
    if not existing.is_dir():
        raise InvalidInput(f"base_path: {existing} is a file, not a folder")
    if _vanishes_with_awx_job(existing):
        raise InvalidInput(
            f"base_path: {path} is inside this AWX job's container and would vanish with it; "
            "export on another host, or to a mounted volume"
        )
    return Folder(str(path))


def _vanishes_with_awx_job(folder: Path) -> bool:
    job_folder = os.environ.get("AWX_PRIVATE_DATA_DIR")
    if not job_folder:
        return False
    in_job_folder = folder.is_relative_to(job_folder) or folder.is_relative_to("/runner")
    return in_job_folder or folder.stat().st_dev == os.stat("/").st_dev
