"""The entry to registries: turns a reference into the repositories that may serve it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..errors import ImageError
from ..once import Once
from ..reference import Reference
from .ambient import AmbientLogins
from .credentials import Credential, Login, credentials_for
from .endpoint import Endpoint
from .patience import Patience
from .repository import Repository
from .session import Session
from .settings import Address, Registries
from .transport import Transport

Result = TypeVar("Result")
Logins = Callable[[], Iterable[Login]]


class Client:
    def __init__(
        self,
        registries: Registries,
        patience: Patience,
        connections_per_host: int,
        ambient: AmbientLogins | None = None,
    ) -> None:
        self._ambient = ambient
        self._registries = registries
        self._transport = Transport(registries, patience, connections_per_host)
        self._endpoints: Once[Endpoint] = Once()

    def sources(self, reference: Reference, logins: Logins) -> list[Repository]:
        """The mirror, if there is one, then the origin. Neither is contacted yet."""
        origin = self._repository(Address(reference.host), reference.path, logins)
        mirror = self._registries.settings(reference.host).mirror
        return [self._repository(mirror, reference.path, logins, reference.host), origin] if mirror else [origin]

    def _repository(self, address: Address, name: str, logins: Logins, mirror_of: str | None = None) -> Repository:
        url, registry = self._registries.url(address), self._registries.settings(address.host)
        path = f"{address.prefix}/{name}" if address.prefix else name

        def credentials() -> list[Credential]:
            own = [registry.credential] if registry.credential else []
            # A helper may be slow or ask for a passphrase, so a host that has a login of its own is spared that.
            ambient = self._ambient.credentials(registry.host, path) if self._ambient and not own else []
            return own + credentials_for(f"{address.host}/{path}", logins()) + ambient

        endpoint = self._endpoints.get(url, lambda: Endpoint(url, registry, self._transport))
        return Repository(Session(endpoint, f"repository:{path}:pull", credentials), path, mirror_of)


def from_first(sources: Sequence[Repository], action: Callable[[Repository], Result]) -> Result:
    """The result of the first source that can do it. The error has every cause, and the kind of the last."""
    errors = []
    for source in sources:
        try:
            return action(source)
        except ImageError as error:
            errors.append(error)
    raise type(errors[-1])("; ".join(dict.fromkeys(str(error) for error in errors)))
