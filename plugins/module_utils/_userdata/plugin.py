"""machine-controller's plugin protocol. It reads stdout and stderr as one JSON value, so nothing else is printed."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from .._base.errors import Failure
from .render import render
from .request import decode

REQUEST = "MACHINE_CONTROLLER_USER_DATA_REQUEST"


def answer(system: str, variables: Mapping[str, Any], request: str) -> tuple[dict[str, str], int]:
    """Returns the reply and the exit status."""
    if not request.strip():
        return {"Err": f"{REQUEST} is not set"}, 0
    try:
        decoded = decode(request)
    except Failure as failure:
        return {"UserData": "", "Err": str(failure)}, 1
    try:
        options = {"request": decoded, "os": system, "variables": variables}
        return {"UserData": render(options, lambda _: None, for_controller=True).text, "Err": ""}, 0
    except Failure as failure:
        return {"UserData": "", "Err": str(failure)}, 0
    except Exception as error:
        # A traceback would be taken for a part of the reply, and the error's text may quote a secret.
        return {"UserData": "", "Err": f"the plugin has a fault ({type(error).__name__}); please report it"}, 0


def main(system: str, variables: str) -> int:
    reply, status = answer(system, json.loads(variables), os.environ.get(REQUEST, ""))
    print(json.dumps(reply), flush=True)
    return status
