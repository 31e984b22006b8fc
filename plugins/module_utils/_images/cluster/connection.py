"""The Kubernetes options of kubernetes.core, and their environment variables, as a client configuration."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..._base.errors import Failure, InvalidInput
from ..._base.values import boolean, items
from ..._k8s import kubeconfig
from ..options import KUBERNETES_OPTIONS
from ..proxies import proxy_for, split_login

with suppress(ImportError):  # libraries.require reports it
    import urllib3

_FILES = {"ca_cert": "ssl_ca_cert", "client_cert": "cert_file", "client_key": "key_file"}
# The library can load a private key only from a file, so the file goes into this folder, which is in memory.
_MEMORY_FOLDER = "/dev/shm"


@dataclass(frozen=True)
class Connection:
    configuration: Any
    headers: tuple[tuple[str, str], ...]
    default_namespace: str


def with_environment(params: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    """Returns the options that are set, directly or else by a K8S_AUTH_ variable. An empty value counts as unset."""
    options = {}
    for name, spec in KUBERNETES_OPTIONS.items():
        value = params.get(name)
        if "options" in spec:
            given = value or {}
            found = {k: given.get(k) or environment.get(f"K8S_AUTH_{name}_{k}".upper()) for k in spec["options"]}
            value = {key: text for key, text in found.items() if text}
        elif value in (None, "", [], {}):
            variables = [f"K8S_AUTH_{alias.upper()}" for alias in (name, *spec.get("aliases", ()))]
            value = next((_typed(v, environment[v], spec["type"]) for v in variables if environment.get(v)), None)
        if value not in (None, {}):
            options[name] = value
    return options


def connect(params: Mapping[str, Any]) -> Connection:
    from kubernetes.client import Configuration  # It is slow to import, and not every export needs it.

    options = with_environment(params, os.environ)
    configuration: Any = Configuration()
    configuration.proxy = None
    namespace = "default"
    has_login = options.keys() & {"api_key", "username", "client_cert"}
    if "kubeconfig" in options or not ("host" in options and has_login):
        namespace = _load_kubeconfig(options, configuration)
    if "host" in options:
        host = options["host"].rstrip("/")
        configuration.host = host if "://" in host else f"https://{host}"
    if "validate_certs" in options:
        configuration.verify_ssl = options["validate_certs"]
    if has_login or options.keys() & _FILES.keys():
        _override_credentials(options, configuration)
    _choose_proxy(options, configuration)
    headers = [("Impersonate-User", options["impersonate_user"])] if "impersonate_user" in options else []
    headers += [("Impersonate-Group", group) for group in options.get("impersonate_groups", ())]
    return Connection(configuration, tuple(headers), namespace)


def _typed(variable: str, text: str, kind: str) -> Any:
    if kind == "bool":
        try:
            return boolean(text)
        except InvalidInput as error:
            raise InvalidInput(f"{variable}: {error}") from None
    if kind == "list":
        return items(text)
    return os.path.expanduser(text) if kind == "path" else text


def _override_credentials(options: Mapping[str, Any], configuration: Any) -> None:
    header = None
    if "api_key" in options:
        header = f"Bearer {str(options['api_key']).strip()}"
    elif "username" in options:
        login = f"{options['username']}:{options.get('password', '')}"
        header = urllib3.make_headers(basic_auth=login)["authorization"]
    if header:
        # The library's versions use different names for the key. The kubeconfig's login is cleared, as it would win.
        configuration.api_key = {"authorization": header, "BearerToken": header}
        configuration.refresh_api_key_hook = configuration.cert_file = configuration.key_file = None
    for option, attribute in _FILES.items():
        if option in options:
            if not os.path.isfile(options[option]):
                shown = "PEM text" if "-----BEGIN" in options[option] else options[option]
                raise InvalidInput(f"{option}: {shown} is not the path of a file")
            setattr(configuration, attribute, options[option])


def _choose_proxy(options: Mapping[str, Any], configuration: Any) -> None:
    proxy = proxy_for(configuration.host, options.get("proxy") or configuration.proxy, options.get("no_proxy"))
    configuration.proxy, login = split_login(proxy) if proxy else (None, None)
    configuration.no_proxy = None
    configuration.proxy_headers = urllib3.make_headers(
        **{"proxy_basic_auth": login, **options.get("proxy_headers", {})}
    )


def _load_kubeconfig(options: Mapping[str, Any], configuration: Any) -> str:
    """Returns the context's namespace. The library's errors may quote credentials, so little of them is passed on."""
    from kubernetes.config import config_exception, kube_config

    source = kubeconfig.load(options.get("kubeconfig") or os.environ.get("KUBECONFIG") or "~/.kube/config")
    subject = source.title
    logged = _LoggedErrors()
    logging.getLogger().addHandler(logged)
    try:
        loader = kube_config.KubeConfigLoader(
            source.document,
            active_context=options.get("context"),
            config_base_path=source.folder,
            config_persister=source.save_changes if options.get("persist_config") else None,
            temp_file_path=_MEMORY_FOLDER if os.access(_MEMORY_FOLDER, os.W_OK) else None,
        )
        configuration.host = ""
        loader.load_and_set(configuration)
    except config_exception.ConfigException as error:
        raise InvalidInput(f"{subject} cannot be used: {str(error).partition('{')[0]}") from None
    except (ValueError, TypeError, AttributeError, KeyError):
        raise InvalidInput(f"{subject} is malformed") from None
    finally:
        logging.getLogger().removeHandler(logged)
    if logged.messages:
        raise Failure(f"{subject} gave no credentials: {logged.messages[0]}")
    if not configuration.host and "host" not in options:
        raise InvalidInput(f"{subject} names no server")
    return str(loader.current_context["context"].get("namespace") or "default")


class _LoggedErrors(logging.Handler):
    """Collects errors, because the library only logs that a credential plugin failed and then continues anonymously."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())
