"""What registries do besides answering properly."""

import errno
import json
import os
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry import transport

from tests import lab
from tests.integration.images.support.content import OCI, Blob, digests, image, index, layer, manifest, stored_digests
from tests.integration.images.support.scripted import APP, BIG, GET_BIG, status
from tests.integration.images.support.servers import free_port
from tests.leaks import assert_hidden


@pytest.mark.parametrize("code", [429, 500, 503])
def test_temporary_errors_are_retried_up_to_a_limit(pull, scripted, store, code):
    scripted.on(GET_BIG, status(code), times=7)
    with pytest.raises(Failure, match=f"answered {code}, after 5 attempts"):
        pull()
    pull()
    assert stored_digests(store) == digests(APP)


def test_retry_after_is_obeyed_within_its_limit(pull, scripted, monkeypatch):
    waits = []
    monkeypatch.setattr(transport.time, "sleep", waits.append)
    scripted.on(GET_BIG, status(429, Retry_After="7"), times=1)
    scripted.on(GET_BIG, status(429, Retry_After="21600"))
    with pytest.raises(Failure, match="asks for a wait of 21600 s"):
        pull()
    assert waits == [7]


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_cut_download_is_resumed(pull, scripted, store, honours_range):
    scripted.on(GET_BIG, lambda request: request.reply(200, BIG.data, cut_at=1_500_000), times=1)
    if not honours_range:
        scripted.on(GET_BIG, lambda request: request.reply(200, BIG.data))
    pull()
    assert stored_digests(store) == digests(APP)
    first, second = scripted.seen(GET_BIG)
    assert "Range" not in first
    assert 2**20 <= int(second["Range"].removeprefix("bytes=").rstrip("-")) <= 1_500_000


def test_a_stalled_download_is_resumed(pull, scripted, store):
    def stall(request):
        request.reply(200, BIG.data, cut_at=2**20)
        request.rfile.read(1)

    scripted.on(GET_BIG, stall, times=1)
    pull(read_timeout=0.5)
    assert stored_digests(store) == digests(APP)


@pytest.mark.parametrize(
    ("body", "cause"),
    [(BIG.data[:-1] + b"?", "is corrupt"), (BIG.data + b"?", "is longer"), (BIG.data[:9], "stopped at 9 of")],
    ids=["changed", "long", "short"],
)
def test_a_wrong_layer_never_shows_in_the_store(pull, scripted, store, body, cause):
    scripted.on(GET_BIG, lambda request: request.reply(200, body))
    with pytest.raises(Failure, match=cause):
        pull()
    assert BIG.digest not in stored_digests(store)
    assert not list(store.glob("uploads/*"))


def test_check_mode_predicts_a_missing_layer(pull, scripted):
    scripted.on(BIG.digest, status(404))
    with pytest.raises(Failure, match=f"has no blob {BIG.digest}"):
        pull(check_mode=True)
    assert not scripted.seen("GET .*/blobs/")


def test_a_token_that_expires_in_mid_transfer_is_renewed(pull, scripted, store):
    valid = ["first"]

    def guard(request):
        if request.headers.get("Authorization") != f"Bearer {valid[0]}":
            return status(401, WWW_Authenticate=f'Bearer realm="http://{scripted.host}/token",service="s"')(request)
        if BIG.digest in request.path and valid == ["first"]:
            valid[0] = "second"
            return request.reply(200, BIG.data, cut_at=2**20)
        return scripted.serve(request)

    scripted.on("/token", lambda request: request.reply(200, json.dumps({"access_token": valid[0]}).encode()))
    scripted.on("/v2/", guard)
    pull()
    assert stored_digests(store) == digests(APP)
    queries = [parse_qs(urlsplit(path).query) for _, path, _ in scripted.requests if path.startswith("/token")]
    assert queries == [{"service": ["s"], "scope": ["repository:app:pull"]}] * 2


def test_credentials_do_not_follow_a_redirect_to_another_origin(pull, scripted, start_scripted, store):
    storage = start_scripted()
    storage.add("app:1", APP)
    scripted.on("/manifests/1", status(401, WWW_Authenticate='Basic realm="r"'), times=1)
    scripted.on(GET_BIG, status(307, Location=f"http://{storage.host}/v2/app/blobs/{BIG.digest}?signature=s"))
    pull(entry={"username": "u", "password": "p"})
    assert stored_digests(store) == digests(APP)
    assert ["Authorization" in headers for headers in scripted.seen(GET_BIG) + storage.seen("")] == [True, False]


def test_the_target_of_a_redirect_cannot_ask_for_credentials(pull, scripted, start_scripted):
    storage = start_scripted()
    storage.on("", status(401, WWW_Authenticate=f'Bearer realm="http://{storage.host}/token"'))
    scripted.on(GET_BIG, status(307, Location=f"http://{storage.host}/blob?signature=private"))
    with pytest.raises(Failure, match="answered 401") as failed:
        pull(entry={"username": "u", "password": "p"})
    assert not storage.seen("/token")
    assert_hidden(str(failed.value), "private")


def test_tls_is_not_given_up_unasked(export, scripted, start_scripted, tls):
    secure = start_scripted(tls)
    name, entry = secure.add("app:1", APP), {"host": secure.host, "ca_cert": str(lab.CA_CERT)}
    scripted.add("app:1", APP)
    secure.on(GET_BIG, status(307, Location=f"http://{scripted.host}/v2/app/blobs/{BIG.digest}"))
    with pytest.raises(Failure, match="without TLS"):
        export(name, registries=[entry])
    assert export(name, registries=[entry, {"host": scripted.host, "plain_http": True}])["changed"]


def test_a_redirect_loop_ends(pull, scripted):
    scripted.on(GET_BIG, status(302, Location=f"/v2/app/blobs/{BIG.digest}"))
    with pytest.raises(Failure, match="redirects more than 10 times"):
        pull()


def test_a_registry_without_tls_or_without_a_listener_is_named_so(export, scripted):
    with pytest.raises(Failure, match=r"(?s)(?=.*set its plain_http)(?=.*cannot connect to)"):
        export(scripted.add("app:1", APP), f"127.0.0.1:{free_port()}/app:1")


def test_the_environments_proxy_is_used(export, scripted, store, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://user:p%40ss@{scripted.host}")
    scripted.add("app:1", APP)
    export("registry.invalid/app:1", registries=[{"host": "http://registry.invalid"}])
    assert stored_digests(store) == digests(APP)
    assert scripted.seen("GET http://registry.invalid/v2/")[0]["proxy-authorization"] == "Basic dXNlcjpwQHNz"


def test_the_origin_is_asked_only_for_what_the_mirror_gets_wrong(pull, scripted, start_scripted, store, tmp_path):
    mirror = start_scripted()
    mirror.add("app:1", APP)
    entry = {"mirror": f"http://{mirror.host}"}
    pull(entry=entry, base_path=str(tmp_path / "whole"))
    assert not scripted.requests

    mirror.on(GET_BIG, lambda request: request.reply(200, bytes(len(BIG.data))))
    pull(entry=entry)
    assert [path for _, path, _ in scripted.requests] == [f"/v2/app/blobs/{BIG.digest}"]
    assert stored_digests(store) == digests(APP)


def test_a_dead_mirror_is_passed_over(pull, store):
    pull(entry={"mirror": f"127.0.0.1:{free_port()}"})
    assert stored_digests(store) == digests(APP)


def test_an_image_gone_from_its_registry_is_kept_but_an_outage_fails(pull, scripted, warnings):
    pull()
    scripted.content.clear()
    (entry,) = pull(root=None)["export"]["images"]
    assert (entry["state"], entry["digest"]) == ("kept", APP.digest)
    assert "kept from an earlier export" in warnings[0]

    scripted.on("", status(503))
    with pytest.raises(Failure, match="answered 503"):
        pull(root=None)


def test_an_unexpected_error_fails_one_image_and_is_not_quoted(export, scripted, monkeypatch):
    send = transport.Transport.send

    def failing(self, request, registry):
        if "/bad/" in request.url:
            raise ValueError("hunter2")
        return send(self, request, registry)

    monkeypatch.setattr(transport.Transport, "send", failing)
    names = [scripted.add(f"{name}:1", image(name)) for name in ("bad", "good")]
    with pytest.raises(Failure) as raised:
        export(*names, registries=[{"host": f"http://{scripted.host}"}])
    outcomes = [(entry["state"], entry["error"]) for entry in raised.value.result["export"]["images"]]
    assert outcomes == [("failed", "an unexpected ValueError stopped it"), ("fetched", None)]


def test_absent_attestations_and_foreign_layers_warn_but_an_absent_platform_fails(pull, scripted, warnings):
    foreign = replace(layer(b"foreign"), extra={"urls": ["http://127.0.0.1:1/layer"]})
    attestation = replace(image("att"), extra={"annotations": {"vnd.docker.reference.type": "attestation-manifest"}})
    platform = image("arm", arch="arm64")
    scripted.on(f"{foreign.digest}|{attestation.digest}|{platform.digest}", status(404))
    pull(index(image("windows", foreign), attestation))
    assert foreign.digest in warnings[0]
    assert attestation.digest in warnings[0]
    with pytest.raises(Failure, match=f"has no manifest {platform.digest}"):
        pull(index(APP, platform))


def test_a_registry_that_names_no_digest_and_a_manifest_that_names_no_type(pull, scripted):
    document = {key: value for key, value in json.loads(APP.data).items() if key != "mediaType"}
    bare = replace(APP, data=json.dumps(document).encode())
    scripted.on("/manifests/1", lambda request: request.reply(200, bare.data))
    assert pull(bare)["export"]["images"][0]["digest"] == bare.digest
    assert not pull(bare)["changed"]


def _nested(depth):
    return index(_nested(depth - 1)) if depth else APP


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        (_nested(16), "nest more than 16 deep"),
        (Blob(APP.media_type, b" " * (4 * 2**20 + 1)), "over the limit of 4 MiB"),
        (Blob(APP.media_type, b'{"schemaVersion": 1}'), "schema 1"),
        (Blob("text/html", b"<html>"), "is not a manifest"),
        (manifest(f"{OCI}.manifest.v1+json", [], layers=[{"digest": "sha256:../x", "size": 1}]), "is not a sha256"),
    ],
    ids=["deep", "large", "schema 1", "html", "path"],
)
def test_manifests_that_are_refused(pull, root, cause):
    with pytest.raises(Failure, match=cause):
        pull(root)


def test_a_full_disk_ends_the_run_with_no_record(pull, store, monkeypatch):
    def fsync(descriptor):
        if os.fstat(descriptor).st_size == len(BIG.data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fsync)
        with pytest.raises(Failure, match=r"^cannot write .*No space left on device"):
            pull()
    assert not [*store.glob("exports/*"), *store.glob("uploads/*"), *store.glob("locks/*")]
    assert pull()["export"]["progress"] == "COMPLETED"
