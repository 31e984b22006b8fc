"""The input of one worker. It holds credentials, so it is passed in a Secret."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..._oci.reference import Reference
from ..._store.s3.settings import Keys, Settings
from ..export.image_list import ImageToCopy
from ..registry.credentials import Credential, Login
from ..registry.settings import Address, Registry

# This is the version in galaxy.yml. Assignments and results are not versioned, so both sides must run one release.
RELEASE = "0.2.0"
FOLDER = "/var/run/boatyard"
FILE = "assignment"
# A Secret holds 1 MiB.
MAX_BYTES = 1_000_000
# The limit is low, so that a Job with large images does not leave the others idle for long.
MAX_IMAGES = 50

# A share holds the positions of one worker's images in the list of all images.
Share = tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Task:
    wanted: ImageToCopy
    logins: Sequence[Login]


@dataclass(frozen=True, repr=False)
class Assignment:
    # A run is identified by the holder of the export's lock.
    run: str
    number: int
    name: str
    s3: Settings
    prefix: str
    tasks: Sequence[Task]
    registries: Sequence[Registry]
    # These are the controller's logins from its Docker configuration and ECR, by repository.
    ambient: Mapping[str, Sequence[Credential]]
    referrers: bool
    # These blobs are fetched although the store lists them.
    damaged: Sequence[str]
    environment: Mapping[str, str]


def pack(assignment: Assignment) -> bytes:
    document = {**vars(assignment), "tasks": [_encode_task(task) for task in assignment.tasks]}
    return zlib.compress(json.dumps(document, default=asdict).encode())


def unpack(packed: bytes) -> Assignment:
    document = json.loads(zlib.decompress(packed))
    s3 = document["s3"]
    document.update(
        s3=Settings(**{**s3, "keys": s3["keys"] and Keys(**s3["keys"])}),
        tasks=[_decode_task(task) for task in document["tasks"]],
        registries=[_decode_registry(registry) for registry in document["registries"]],
        ambient={name: [Credential(**one) for one in found] for name, found in document["ambient"].items()},
    )
    return Assignment(**document)


def _encode_task(task: Task) -> dict[str, Any]:
    """Leaves out the workloads, which may be thousands and matter only to the record."""
    fields = ("reference", "digest", "config_digest", "also_in", "platforms")
    return {**{name: getattr(task.wanted, name) for name in fields}, "logins": task.logins}


def _decode_task(task: Any) -> Task:
    wanted = ImageToCopy(
        Reference(**task["reference"]),
        task["digest"],
        task["config_digest"],
        [Reference(**other) for other in task["also_in"]],
        platforms=tuple(task["platforms"]),
    )
    return Task(wanted, [(key, Credential(**credential)) for key, credential in task["logins"]])


def _decode_registry(registry: Any) -> Registry:
    credential, mirror = registry["credential"], registry["mirror"]
    return Registry(
        **{**registry, "credential": credential and Credential(**credential), "mirror": mirror and Address(**mirror)}
    )


def divide(images: Sequence[ImageToCopy], jobs: int) -> list[Share]:
    """Makes even shares in order of name, because similar names share most layers, which a worker fetches once."""
    ordered = sorted(range(len(images)), key=lambda position: images[position].reference.repository)
    return cut(tuple(ordered), max(min(jobs, len(images)), -(-len(images) // MAX_IMAGES)))


def cut(share: Share, pieces: int) -> list[Share]:
    return [share[len(share) * piece // pieces : len(share) * (piece + 1) // pieces] for piece in range(pieces)]
