"""Logins from a Docker configuration, its helpers, and ECR."""

import base64
import json
import os
from urllib.parse import parse_qs

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.request import parse_request
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.run import export_images
from moto.server import ThreadedMotoServer

from tests.integration.images.support.content import image
from tests.integration.images.support.registry import PASSWORD, USERNAME
from tests.leaks import assert_hidden

ECR_HOST = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"


@pytest.fixture
def private(registry, htpasswd_registry):
    registry.push("logins/app:1", image("app"))
    return f"{htpasswd_registry.host}/logins/app:1"


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """Installs a credential helper, and gives the file in which it notes what it is asked."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def install(name, reply, status=0):
        program, asked = tmp_path / f"docker-credential-{name}", tmp_path / f"{name}.asked"
        program.write_text(f"#!/bin/sh\ncat >>{asked}\necho '{json.dumps(reply)}'\nexit {status}\n")
        program.chmod(0o755)
        return asked

    return install


def test_the_users_configuration_applies_but_not_to_a_tenant(export, private, htpasswd_registry, store):
    auth = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
    os.mkdir(os.environ["DOCKER_CONFIG"])
    with open(f"{os.environ['DOCKER_CONFIG']}/config.json", "w", encoding="utf-8-sig") as file:
        json.dump({"auths": {f"https://{htpasswd_registry.host}": {"auth": auth}}}, file)
    options = {"discover": False, "additional_images": [private], "registries": [htpasswd_registry.entry()]}

    tenants = export_images(parse_request({"base_path": str(store), **options}, trusted=False), False, print)

    assert "give a login" in tenants.record.failures[0].error
    assert export(**options)["export"]["progress"] == "COMPLETED"


def test_a_hosts_helper_wins_over_the_store_and_is_asked_once(export, private, registry, htpasswd_registry, helper):
    own, general = helper("own", {"Username": USERNAME, "Secret": PASSWORD}), helper("general", {})
    config = {"credsStore": "general", "credHelpers": {htpasswd_registry.host: "own"}}
    registry.push("logins/second:1", image("second"))
    names = (private, private.replace("app", "second"), f"{registry.host}/logins/app:1")

    result = export(*names, docker_config=config, registries=[htpasswd_registry.entry(), registry.entry()])

    assert result["export"]["completed_images"] == 3
    assert (own.read_text(), general.exists()) == (htpasswd_registry.host, False)


@pytest.mark.parametrize(("name", "cause"), [("absent", "cannot be run"), ("bad", "status 3"), ("odd", "not answer")])
def test_a_broken_helper_is_named_and_not_quoted(export, private, htpasswd_registry, helper, warnings, name, cause):
    helper("bad", PASSWORD, status=3)
    helper("odd", PASSWORD)
    with pytest.raises(Failure, match="401"):
        export(private, docker_config={"credsStore": name}, registries=[htpasswd_registry.entry()])
    [warning] = warnings
    assert f"docker-credential-{name}" in warning
    assert cause in warning
    assert_hidden(warning, PASSWORD)


@pytest.mark.parametrize("from_helper", [False, True])
def test_an_identity_token_is_exchanged(export, start_scripted, helper, from_helper):
    source, forms = start_scripted(), []

    def issue(request):
        forms.append(parse_qs(request.rfile.read(int(request.headers["Content-Length"])).decode()))
        request.reply(200, b'{"access_token": "granted"}')

    source.on("POST /token", issue)
    require_login(source, "Bearer granted", f'Bearer realm="http://{source.host}/token",service="s"')
    helper("vault", {"Username": "<token>", "Secret": "refresh"})
    config = {"credsStore": "vault"} if from_helper else {"auths": {source.host: {"identitytoken": "refresh"}}}

    name = source.add("app:1", image("app"))
    export(name, docker_config=json.dumps(config), registries=[{"host": source.host, "plain_http": True}])

    assert [(form["grant_type"], form["refresh_token"]) for form in forms] == [(["refresh_token"], ["refresh"])]


def require_login(source, header, challenge):
    def guard(request):
        if request.headers.get("Authorization") == header:
            return source.serve(request)
        return request.reply(401, headers={"WWW-Authenticate": challenge})

    source.on("/v2/", guard)


@pytest.fixture
def ecr_api(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    yield
    server.stop()


def test_ecr_gives_the_login_for_its_hosts(export, start_scripted, ecr_api, monkeypatch, warnings):
    # As the proxy, the scripted registry answers for a name that is never looked up.
    source = start_scripted()
    monkeypatch.setenv("HTTP_PROXY", f"http://{source.host}")
    monkeypatch.setenv("HTTPS_PROXY", f"http://{source.host}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    source.add("app:1", image("app"))
    require_login(source, "Basic " + base64.b64encode(b"AWS:123456789012-auth-token").decode(), 'Basic realm="ecr"')
    name, registries = f"{ECR_HOST}/app:1", [{"host": ECR_HOST, "plain_http": True}]

    with pytest.raises(Failure, match="401"):
        export(name, registries=registries)
    assert warnings == ["ECR in eu-west-1 gave no login: Unable to locate credentials"]

    result = export(name, registries=registries, aws={"access_key": "id", "secret_key": "secret"})
    assert result["export"]["progress"] == "COMPLETED"
