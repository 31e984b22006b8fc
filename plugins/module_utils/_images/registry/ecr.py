"""Logins for Amazon ECR, which gives them to whoever has AWS credentials."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from typing import Any

from ..._base.errors import Failure
from ..._base.libraries import require
from .credentials import Credential

AWS_OPTIONS: dict[str, Any] = {
    "access_key": {"type": "str", "no_log": True},
    "secret_key": {"type": "str", "no_log": True},
    "session_token": {"type": "str", "no_log": True},
    "profile": {"type": "str"},
}

# Only Amazon's own domains are listed, because the login must not go to a host that merely looks like one.
_DOMAINS = (
    "amazonaws.com",
    "amazonaws.com.cn",
    "amazonaws.eu",
    "on.aws",
    "on.amazonwebservices.com.cn",
    "c2s.ic.gov",
    "sc2s.sgov.gov",
    "cloud.adc-e.uk",
    "csp.hci.ic.gov",
)
_HOST = re.compile(
    rf"[0-9]{{12}}\.dkr[.-]ecr(?:-fips)?\.(?P<region>[a-z0-9][a-z0-9-]*)\.(?:{'|'.join(map(re.escape, _DOMAINS))})"
)


def ecr_region(host: str) -> str | None:
    """Returns None unless the host is a private ECR registry."""
    match = _HOST.fullmatch(host)
    return match["region"] if match else None


def ecr_login(region: str, aws: Mapping[str, Any]) -> Credential:
    """Returns a login that is valid for 12 hours, in every registry of the region that the AWS identity may read."""
    require("boto3")
    from boto3.session import Session
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        session = Session(
            aws_access_key_id=aws.get("access_key") or None,
            aws_secret_access_key=aws.get("secret_key") or None,
            aws_session_token=aws.get("session_token") or None,
            profile_name=aws.get("profile") or None,
        )
        config = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 3})
        reply = session.client("ecr", region, config=config).get_authorization_token()
        token = reply["authorizationData"][0]["authorizationToken"]
        username, password = base64.b64decode(token).decode().split(":", 1)
    except ClientError as error:
        # Only the code is shown, because the message for a refused signature quotes the session token.
        raise Failure(f"ECR in {region} refused a login: {error.response['Error'].get('Code')}") from None
    except BotoCoreError as error:
        raise Failure(f"ECR in {region} gave no login: {str(error).partition(': b')[0]}") from None
    except (LookupError, ValueError):
        raise Failure(f"ECR in {region} gave no login: its answer or the AWS settings are malformed") from None
    return Credential(username, password)
