"""A pin protects one export from every prune, on behalf of an owner. docs/image-store.md states its format."""

from __future__ import annotations

import hashlib
import json
import re

from .._oci.errors import StoreError
from .record import EXPORT_ID

FORMAT = 1
PINS = "pins"
_PIN_KEY = re.compile(rf"{PINS}/[0-9a-f]{{64}}\.json")


class UnreadablePin(StoreError):
    """An unreadable pin may protect any export, so none may be removed."""


def pin_key(owner: str) -> str:
    return f"{PINS}/{hashlib.sha256(owner.encode()).hexdigest()}.json"


def is_pin_key(key: str) -> bool:
    return _PIN_KEY.fullmatch(key) is not None


def encode_pin(owner: str, export_id: str) -> bytes:
    return json.dumps({"format": FORMAT, "owner": owner, "export": export_id}).encode() + b"\n"


def decode_pin(content: bytes, key: str) -> tuple[str, str]:
    """Returns the owner and the export's id."""
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise UnreadablePin(
                f"the pin {key} has format {document['format']}, and this version reads {FORMAT}: upgrade boatyard.kube"
            )
        if pin_key(document["owner"]) != key or not EXPORT_ID.fullmatch(document["export"]):
            raise ValueError("its owner or its export is malformed")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        remedy = "release its owner's pin or delete it, knowing that a prune may then remove its export"
        raise UnreadablePin(f"the pin {key} is damaged ({cause}); {remedy}") from error
    return document["owner"], document["export"]
