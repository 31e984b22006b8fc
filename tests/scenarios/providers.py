"""A credential provider for the lab's images behind a password."""

import hashlib
from pathlib import Path

from tests import lab
from tests.integration.images.support.registry import PASSWORD, USERNAME

PORT = 5001
REGISTRY = f"{lab.BRIDGE_IP}:{PORT}"
PROGRAM = Path(__file__).with_name("provider_program.py")
ENTRY = {
    "name": "lab-provider",
    "matchImages": [REGISTRY],
    "args": [USERNAME],
    "env": [{"name": "PASSWORD", "value": PASSWORD}],
}


def served_as(name):
    """The entry of a provider that is downloaded from the lab's file server."""
    program = PROGRAM.read_bytes()
    (lab.FILES_ROOT / name).write_bytes(program)
    return {**ENTRY, "url": f"{lab.FILES_URL}/{name}", "checksum": hashlib.sha256(program).hexdigest()}
