import itertools
import os
import ssl
from contextlib import ExitStack

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.request import parse_request
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.run import export_images
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.transport import Timeouts
from ansible_collections.boatyard.kube.plugins.modules.image_export import ARGUMENT_SPEC

from tests import lab
from tests.integration.images.support.cluster import api_server
from tests.integration.images.support.registry import HTPASSWD, docker_registry, issue_token
from tests.integration.images.support.s3 import minio_server
from tests.integration.images.support.scripted import APP, ScriptedRegistry
from tests.integration.images.support.servers import serving
from tests.integration.images.support.stores import Place

_namespaces = itertools.count()


@pytest.fixture(autouse=True)
def _no_local_settings(monkeypatch, tmp_path, tls):
    """Neither the developer's cluster, their logins nor their proxy may be reached."""
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "AWS_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    for name in ("DOCKER_CONFIG", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def tls():
    lab.ensure_credentials()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab.SERVER_CERT, lab.SERVER_KEY)
    return context


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def export(store, warnings):
    """Runs the module's work in this process, with short pauses."""

    def run(*images, check_mode=False, read_timeout=30, **options):
        given = {"base_path": str(store), "additional_images": list(images), "discover": not images, **options}
        validated = ArgumentSpecValidator(ARGUMENT_SPEC).validate(given)
        assert not validated.error_messages
        timeouts = Timeouts(first_pause=0.001, read_timeout=read_timeout)
        return export_images(
            parse_request(validated.validated_parameters), check_mode, warnings.append, timeouts
        ).result()

    return run


@pytest.fixture(scope="session")
def registry_storage(tmp_path_factory):
    return tmp_path_factory.mktemp("storage")


@pytest.fixture(scope="session")
def registry(tmp_path_factory, registry_storage, tls):
    """Needs no login. The two registries that ask for one serve the same storage."""
    with docker_registry(tmp_path_factory.mktemp("open"), registry_storage) as started:
        yield started


@pytest.fixture(scope="session")
def htpasswd_registry(tmp_path_factory, registry_storage, tls):
    folder = tmp_path_factory.mktemp("htpasswd")
    (folder / "users").write_text(HTPASSWD)
    with docker_registry(folder, registry_storage, {"htpasswd": {"realm": "a", "path": f"{folder}/users"}}) as started:
        yield started


@pytest.fixture(scope="session")
def token_registry(tmp_path_factory, registry_storage, tls):
    with serving(issue_token, tls) as host:
        token = {
            "realm": f"https://{host}/",
            "service": "registry",
            "issuer": "test",
            "rootcertbundle": str(lab.CA_CERT),
        }
        with docker_registry(tmp_path_factory.mktemp("token"), registry_storage, {"token": token}) as started:
            yield started


@pytest.fixture
def start_scripted():
    with ExitStack() as stack:

        def start(tls=None):
            scripted = ScriptedRegistry()
            scripted.host = stack.enter_context(serving(scripted.answer, tls))
            return scripted

        yield start


@pytest.fixture
def scripted(start_scripted):
    return start_scripted()


@pytest.fixture
def pull(export, scripted):
    def run(root=APP, entry=None, others=(), **options):
        name = scripted.add("app:1", root) if root else f"{scripted.host}/app:1"
        return export(name, registries=[{"host": f"http://{scripted.host}", **(entry or {})}, *others], **options)

    return run


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with minio_server(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


@pytest.fixture
def places(tmp_path, bucket):
    # MinIO lists the uploads of all buckets as one, so the prefix is unique too.
    return {"folder": Place(str(tmp_path / "store")), "s3": Place(f"in/{bucket.name}", bucket)}


@pytest.fixture(params=["folder", "s3"])
def place(request, places):
    return places[request.param]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, tls):
    with api_server(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def namespace(cluster):
    name = f"test-{next(_namespaces)}"
    cluster.change("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    return name
