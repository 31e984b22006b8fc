"""The registry client. It turns a reference into the repositories that may serve it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..._oci.errors import ImageError
from ..._oci.reference import Reference
from ..concurrency import Once
from .credentials import Credential, Login, credentials_for
from .endpoint import Endpoint
from .local_logins import LocalLogins
from .repository import Repository
from .session import Session
from .settings import Address, Registries
from .transport import Timeouts, Transport

Result = TypeVar("Result")
Logins = Callable[[], Iterable[Login]]


class Client:
    def __init__(
        self,
        registries: Registries,
        timeouts: Timeouts,
        connections_per_host: int,
        local_logins: LocalLogins | None = None,
    ) -> None:
        self._local_logins = local_logins
        self._registries = registries
        self._transport = Transport(registries, timeouts, connections_per_host)
        self._endpoints: Once[Endpoint] = Once()

    def sources(self, reference: Reference, logins: Logins) -> list[Repository]:
        """Returns the mirror, if there is one, then the origin. Neither is contacted yet."""
        origin = self._repository(Address(reference.host), reference.path, logins)
        mirror = self._registries.settings(reference.host).mirror
        return [self._repository(mirror, reference.path, logins, reference.host), origin] if mirror else [origin]

    def session(self, address: Address, path: str, actions: str, logins: Logins = lambda: ()) -> Session:
        """`path` includes the address's prefix. `actions` is `pull` or `pull,push`."""
        url, registry = self._registries.url(address), self._registries.settings(address.host)

        def credentials() -> list[Credential]:
            own = [registry.credential] if registry.credential else []
            # A credential helper may be slow or ask for a passphrase, so it is skipped if the host has its own login.
            local = self._local_logins.credentials(registry.host, path) if self._local_logins and not own else []
            return own + credentials_for(f"{address.host}/{path}", logins()) + local

        endpoint = self._endpoints.get(url, lambda: Endpoint(url, registry, self._transport))
        return Session(endpoint, f"repository:{path}:{actions}", credentials)

    def _repository(self, address: Address, name: str, logins: Logins, mirror_of: str | None = None) -> Repository:
        path = f"{address.prefix}/{name}" if address.prefix else name
        return Repository(self.session(address, path, "pull", logins), path, mirror_of)


def from_first(sources: Sequence[Repository], action: Callable[[Repository], Result]) -> Result:
    """Returns the result of the first source that succeeds. Otherwise raises the last error's type with every cause."""
    errors = []
    for source in sources:
        try:
            return action(source)
        except ImageError as error:
            errors.append(error)
    raise type(errors[-1])("; ".join(dict.fromkeys(str(error) for error in errors)))
