"""A boto3 client for the settings: its login, its timeouts and retries, and requests that expire with a lease."""

from __future__ import annotations

import copy
import random
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import botocore.session
from boto3.session import Session
from botocore import UNSIGNED
from botocore.auth import SIGV4_TIMESTAMP, S3SigV4QueryAuth
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials
from botocore.exceptions import BotoCoreError
from urllib3.exceptions import InsecureRequestWarning

from ..._base import values
from ..._base.errors import InvalidInput
from ..backend import Lease
from .settings import Settings

_ATTEMPTS = 5
_CONFIG = {
    "signature_version": "s3v4",
    "connect_timeout": 10,
    "read_timeout": 60,
    "retries": {"mode": "standard", "total_max_attempts": _ATTEMPTS},
    "max_pool_connections": 128,
    # The checksums that boto3 1.36 began to send break many services. Uploads carry Content-MD5 instead.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}
_TOO_MANY_REQUESTS = 429
# The pauses of one request must fit well into a lease.
_LONGEST_PAUSE = 15


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._current = threading.local()
        try:
            self._verify = self._trust()
            session = self._session()
            self._region = settings.region or session.get_config_variable("region") or "us-east-1"
            self._credentials = self._login(session)
            self.s3 = self._connect()
        except (BotoCoreError, ValueError) as error:
            raise InvalidInput(f"storage.s3: {error}") from error
        for operation in ("PutObject", "DeleteObject"):
            self.s3.meta.events.register_first(f"choose-signer.s3.{operation}", self._choose_signer)
            self.s3.meta.events.register_last(f"request-created.s3.{operation}", self._sign_with_lease)
        self._unsigned_body = _without_body_signature(self.s3.meta.config)
        for operation in ("PutObject", "UploadPart"):
            self.s3.meta.events.register(f"before-sign.s3.{operation}", self._hash_body_once)
        self.s3.meta.events.register_first("needs-retry.s3", self._pause_after_429)

    @contextmanager
    def under(self, lease: Lease | None) -> Iterator[None]:
        """This thread's puts and deletes get a signature that the service refuses once the lease has ended."""
        self._current.lease = lease
        try:
            yield
        finally:
            self._current.lease = None

    def _pause_after_429(self, response: Any, attempts: int, **_: Any) -> float | None:
        """botocore does not retry this status. R2 answers with it to a key's second write within a second."""
        if not response or response[0].status_code != _TOO_MANY_REQUESTS:
            return None
        if attempts >= self.s3.meta.config.retries.get("total_max_attempts", _ATTEMPTS):
            return None
        asked = response[0].headers.get("Retry-After", "")
        pause = float(asked) if asked.isdecimal() else 2.0 ** (attempts - 1)
        return min(pause, _LONGEST_PAUSE) * random.uniform(1, 1.25)

    def _hash_body_once(self, request: Any, **_: Any) -> None:
        """The service checks the body against Content-MD5, which is signed, so its SHA-256 would be a second check.

        botocore leaves that hash out by itself only with TLS.
        """
        if "Content-MD5" in request.headers:
            request.context["client_config"] = self._unsigned_body

    def _choose_signer(self, **_: Any) -> Any:
        return UNSIGNED if getattr(self._current, "lease", None) else None

    def _sign_with_lease(self, request: Any, **_: Any) -> None:
        if lease := getattr(self._current, "lease", None):
            region = request.context.get("signing", {}).get("region") or self._region
            _LeaseSigner(self._credentials.get_frozen_credentials(), region, lease).add_auth(request)

    def _trust(self) -> str | bool | None:
        ca_cert = self._settings.ca_cert
        if not self._settings.validate_certs:
            warnings.simplefilter("ignore", InsecureRequestWarning)
            return False
        if ca_cert and "-----BEGIN" in ca_cert:
            # botocore reads CAs only from a file, and again for each connection.
            self._ca_file = tempfile.NamedTemporaryFile(buffering=0, suffix=".pem")  # noqa: SIM115
            self._ca_file.write(ca_cert.encode())
            return self._ca_file.name
        return ca_cert

    def _session(self) -> Any:
        keys = self._settings.keys
        if keys is None:
            return botocore.session.Session(profile=self._settings.profile)
        # With explicit keys nothing comes from the environment, not even the name of a profile.
        session = botocore.session.Session(session_vars={"profile": (None, None, None, None)})
        session.set_credentials(keys.access_key, keys.secret_key, keys.session_token)
        return session

    def _login(self, session: Any) -> Any:
        settings = self._settings
        if not settings.use_role and not settings.keys:
            for provider in ("container-role", "iam-role"):
                session.get_component("credential_provider").remove(provider)
        credentials = session.get_credentials()
        if credentials is None:
            raise InvalidInput(
                "storage.s3: found no login; give access_key and secret_key, secret_name or profile, "
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use_role on a machine that has a role"
            )
        if not settings.role_arn:
            return credentials

        def sts(service: str, **keys: Any) -> Any:
            endpoint = settings.sts_endpoint or (None if _is_aws(settings.endpoint) else settings.endpoint)
            config = self._config({"signature_version": "v4"})
            return session.create_client(
                service, self._region, verify=self._verify, endpoint_url=endpoint, config=config, **keys
            )

        fetcher = AssumeRoleCredentialFetcher(sts, credentials, settings.role_arn, {"RoleSessionName": "boatyard.kube"})
        return DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")

    def _connect(self) -> Any:
        endpoint = self._settings.endpoint
        session = self._session()
        # botocore has no public way to hand a session credentials that renew themselves.
        session._credentials = self._credentials
        config = self._config({"s3": {"addressing_style": "path"}} if endpoint else {})
        return Session(botocore_session=session).client(
            "s3", self._region, verify=self._verify, endpoint_url=endpoint, config=config
        )

    def _config(self, more: dict[str, Any]) -> Any:
        known = {name: value for name, value in _CONFIG.items() if name in Config.OPTION_DEFAULTS}
        try:
            return Config(**{**values.merged(known, more), **values.plain(self._settings.aws_config)})
        except (TypeError, AttributeError, BotoCoreError) as error:
            raise InvalidInput(f"storage.s3.aws_config: {error}") from error


class _LeaseSigner(S3SigV4QueryAuth):
    """Signs as for a presigned URL, dated by the store's clock instead of this machine's."""

    def __init__(self, credentials: Any, region: str, lease: Lease) -> None:
        super().__init__(credentials, "s3", region, expires=max(1, int(lease.seconds)))
        self._date = time.strftime(SIGV4_TIMESTAMP, time.gmtime(lease.start))

    def _modify_request_before_signing(self, request: Any) -> None:
        request.context["timestamp"] = self._date
        # The body is hidden from the base class, which would read it as form fields.
        body, request.data = request.data, b""
        super()._modify_request_before_signing(request)
        request.data = body


def _without_body_signature(config: Any) -> Any:
    """The user's own payload_signing_enabled, in aws_config or a profile, wins."""
    changed = copy.copy(config)
    changed.s3 = {"payload_signing_enabled": False, **(config.s3 or {})}
    return changed


def _is_aws(endpoint: str | None) -> bool:
    return not endpoint or (urlsplit(endpoint).hostname or "").endswith((".amazonaws.com", ".amazonaws.com.cn"))
