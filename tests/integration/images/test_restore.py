"""Restores to the real docker-registry."""

import json
import re
import shutil
import time

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.restore.naming import host_folder

from tests import lab, stats
from tests.integration.images.support.content import OCI, Blob, image, index, layer, manifest, snapshot
from tests.integration.images.support.registry import PASSWORD, USERNAME, DockerRegistry, docker_registry
from tests.integration.images.support.restoring import (
    SHARED_LAYOUT,
    assert_serves,
    blob_path,
    proxied,
    run_playbook,
    run_restore,
    served,
    shared_layout,
    states,
)
from tests.integration.images.support.s3 import SECRET_KEY
from tests.integration.images.support.servers import free_port
from tests.leaks import assert_hidden

INDEX = f"{OCI}.index.v1+json"
BASE = layer(b"base" * 700_000)
WEB = index(image("web", BASE), image("web", BASE, arch="arm64"))
JOB = image("job", BASE, docker=True)


@pytest.fixture(scope="module")
def disposable(tmp_path_factory, tls):
    folder = tmp_path_factory.mktemp("disposable")
    with docker_registry(folder, folder / "storage") as started:
        started.wipe = lambda: shutil.rmtree(folder / "storage", ignore_errors=True)
        yield started


@pytest.fixture
def target(disposable):
    disposable.wipe()
    return disposable


@pytest.fixture
def proxy(target, tls):
    with proxied(target, tls) as started:
        yield started


@pytest.fixture
def restore(store, warnings):
    def run(to, prefix="", check_mode=False, login=None, **options):
        entry = DockerRegistry(to.host).entry(**(login or {}))
        given = {"base_path": str(store), "registry": f"{to.host}/{prefix}", "registries": [entry], **options}
        return run_restore(given, check_mode, warnings.append)

    return run


@pytest.fixture
def back_up(export, target):
    """Pushes images, exports those that are named, and wipes the registry."""

    def run(images, attached=None, **options):
        names = [target.push(name, root) for name, root in images.items()]
        for name, root in (attached or {}).items():
            target.push(name, root)
        result = export(*names, registries=[target.entry()], **options)
        target.wipe()
        return result["export"]

    return run


@pytest.fixture(params=["folder", "s3"])
def either_store(request):
    return {"storage": request.getfixturevalue("bucket").storage(), "base_path": "/a"} if request.param == "s3" else {}


def attachment(subject, text):
    config, content = Blob("application/vnd.example.signature", b"{}"), Blob("text/plain", text.encode())
    document = {"config": config.descriptor, "layers": [content.descriptor], "subject": subject.descriptor}
    return manifest(f"{OCI}.manifest.v1+json", [config, content], **document)


def fallback_tag(subject):
    return subject.digest.replace(":", "-")


def test_a_wiped_registry_gets_the_same_digests_back(back_up, restore, target, proxy, either_store):
    saved = back_up({"shop/job:2": JOB, "shop/web:1": WEB}, **either_store)

    predicted = restore(proxy, check_mode=True, **either_store)
    assert proxy.count("^(PUT|POST)") == 0
    result = restore(proxy, **either_store)

    assert result == predicted
    assert (result["changed"], result["export"]["id"]) == (True, saved["id"])
    assert [(i["reference"], i["target"], i["digest"]) for i in result["images"]] == [
        (f"{target.host}/{name}", f"{proxy.host}/{name}", root.digest)
        for name, root in (("shop/job:2", JOB), ("shop/web:1", WEB))
    ]
    assert_serves(target, "shop/web:1", WEB)
    assert_serves(target, "shop/job:2", JOB)
    assert result["bytes_transferred"] == saved["size"]
    assert proxy.count(f"^PUT .*digest=.*{BASE.digest[7:]}") == proxy.count(f"^POST .*mount=.*{BASE.digest[7:]}") == 1

    proxy.requests.clear()
    again = restore(proxy, **either_store)
    assert (again["changed"], again["bytes_transferred"], states(again)) == (False, 0, ["present"] * 2)
    assert proxy.count("^(PUT|POST)") == 0


@pytest.mark.skipif(not SHARED_LAYOUT.is_dir(), reason="../shared/data is absent")
def test_another_projects_layout_comes_back_with_every_tag(export, restore, target, start_scripted, either_store):
    origin, tagged = start_scripted(), {f"outside/repo:{tag}": root for tag, root in shared_layout().items()}
    names = {origin.add(name, root): root for name, root in tagged.items()}
    # The lists of referrers have to come along unasked.
    lists = {name for name, root in names.items() if re.search(":sha256-[0-9a-f]+$", name) and root.media_type == INDEX}
    export(*names.keys() - lists, registries=[{"host": origin.host, "plain_http": True}], **either_store)

    assert restore(target, **either_store)["changed"]

    for name, root in tagged.items():
        assert_serves(target, name, root)
    assert not restore(target, **either_store)["changed"]


@pytest.mark.parametrize("kind", ["htpasswd", "token"])
def test_logins(back_up, restore, registry, request, kind):
    guarded = request.getfixturevalue(f"{kind}_registry")
    saved = back_up({"job:2": JOB, "web:1": WEB})
    with pytest.raises(Failure, match=f"answered 401.*tried the login of {USERNAME}") as refusal:
        restore(guarded, f"restored/{kind}", login={"username": USERNAME, "password": "wrong-password"})
    assert_hidden(f"{refusal.value} {refusal.value.result}", "wrong-password")

    config = {"auths": {guarded.host: {"username": USERNAME, "password": PASSWORD}}}
    result = restore(guarded, f"restored/{kind}", docker_config=config)

    assert_serves(registry, f"restored/{kind}/web:1", WEB)
    assert_serves(registry, f"restored/{kind}/job:2", JOB)
    assert result["bytes_transferred"] == saved["size"], "the shared layer is mounted"


def test_the_fallback_tag_keeps_what_others_attached(back_up, restore, target):
    ours, theirs, cosign = attachment(JOB, "ours"), attachment(JOB, "theirs"), image("signature")
    back_up({"job:2": JOB}, {f"job:{fallback_tag(JOB)}": index(ours), f"job:{fallback_tag(JOB)}.sig": cosign})
    target.push(f"job:{fallback_tag(JOB)}", index(theirs))

    restore(target)

    listed = json.loads(served(target, f"job/manifests/{fallback_tag(JOB)}"))["manifests"]
    assert {entry["digest"] for entry in listed} == {ours.digest, theirs.digest}
    assert_serves(target, f"job:{ours.digest}", ours)
    assert_serves(target, f"job:{fallback_tag(JOB)}.sig", cosign)
    assert not restore(target)["changed"]


@pytest.mark.parametrize("has_api", [False, True])
def test_referrers_from_the_api_get_a_tag_only_where_it_is_missing(
    export, restore, target, proxy, start_scripted, has_api
):
    origin, signature = start_scripted(), attachment(JOB, "signed")
    origin.add("job:unlisted", signature)
    origin.referrers = {JOB.digest: [signature]}
    export(origin.add("job:2", JOB), registries=[{"host": origin.host, "plain_http": True}])
    if has_api:
        proxy.on("GET .*/referrers/", lambda request: request.reply(200, index().data))

    restore(proxy)

    assert_serves(target, f"job:{signature.digest}", signature)
    listed = served(target, f"job/manifests/{fallback_tag(JOB)}")
    entry = {**signature.descriptor, "artifactType": "application/vnd.example.signature"}
    assert (listed and json.loads(listed)["manifests"]) == (None if has_api else [entry])


def test_tags_are_as_the_record_says(export, restore, target, warnings):
    old = image("old")
    target.push("web:0", old)
    export(target.push("web:1", WEB), f"{target.host}/web@{old.digest}", registries=[target.entry()])
    target.wipe()
    target.push("web:1", JOB)

    result = restore(target)

    assert [i["target"] for i in result["images"]] == [f"{target.host}/web:1", f"{target.host}/web@{old.digest}"]
    assert json.loads(served(target, "web/tags/list"))["tags"] == ["1"]
    assert_serves(target, "web:1", WEB)
    assert_serves(target, f"web:{old.digest}", old)
    assert warnings == [f"the tag web:1 moves from {JOB.digest} to {WEB.digest}"]


def test_two_registries_with_one_path(export, restore, target, start_scripted):
    origins = {start_scripted(): WEB, start_scripted(): JOB}
    entries = [{"host": origin.host, "plain_http": True} for origin in origins]
    export(*(origin.add("team/app:1", root) for origin, root in origins.items()), registries=entries)

    with pytest.raises(InvalidInput, match=r"both would become .*/team/app:1; use the layout host"):
        restore(target)
    assert json.loads(served(target, "_catalog"))["repositories"] == []

    restore(target, "rescue", layout="host")
    for origin, root in origins.items():
        assert_serves(target, f"rescue/{origin.host.replace(':', '_')}/team/app:1", root)
    assert host_folder("[fd00::1]:5000") == "fd00_0000_0000_0000_0000_0000_0000_0001_5000"


def test_which_export_is_restored(back_up, export, restore, target, warnings, store):
    with pytest.raises(Failure, match="has no export; check base_path"):
        restore(target)
    first, second = back_up({"a:1": JOB}, name="shop"), back_up({"b:1": JOB}, name="tools")
    with pytest.raises(Failure) as failure:
        export(target.push("c:1", WEB), f"{target.host}/absent:1", name="broken", registries=[target.entry()])
    failed = failure.value.result["export"]["id"]
    target.wipe()
    before = snapshot(store)

    assert restore(target)["export"]["id"] == second["id"]
    assert restore(target, name="shop")["export"]["id"] == first["id"]
    assert states(restore(target, export=failed)) == ["pushed"]
    assert warnings[-1] == f"export {failed} is FAILED; it lacks {target.host}/absent:1"
    assert snapshot(store) == before
    for options, message in (
        ({"name": "broken"}, f"no good export; .* set export: {failed}"),
        ({"name": "shpo"}, "only broken, shop, tools"),
        ({"export": "../index"}, "is not an id"),
        ({"export": first["id"][:-8] + "00000000"}, f"its newest: {failed}"),
        ({"export": first["id"], "name": "tools"}, "has the name 'shop'"),
        ({"registry": "a b", "max_concurrent_jobs": 0}, "2 problems"),
        ({"registry": f"127.0.0.1:{free_port()}"}, "cannot connect to 127.0.0.1"),
    ):
        with pytest.raises(Failure, match=message):
            restore(target, **options)


def test_damage_in_the_store_fails_only_its_images(back_up, restore, target, store):
    flipped, lost = image("flipped"), image("lost")
    back_up({"flipped:1": flipped, "lost:1": lost, "web:1": WEB})
    blob_path(store, flipped.parts[1]).write_bytes(flipped.parts[1].data[::-1])
    blob_path(store, lost.parts[1]).unlink()

    with pytest.raises(Failure, match=r"lost:1: the store lacks"):
        restore(target, check_mode=True)
    with pytest.raises(
        Failure, match=r"(?s)2 of 3 .*flipped:1: in the store.* is corrupt.*lost:1: the store"
    ) as failure:
        restore(target)

    assert states(failure.value.result) == ["failed", "failed", "pushed"]
    assert served(target, "flipped/manifests/1") is None
    assert_serves(target, "web:1", WEB)


def test_no_index_is_written_while_a_manifest_that_it_names_is(back_up, restore, target, proxy):
    """docker-registry empties a manifest's link at each write, and refuses an index that it checks meanwhile."""
    child = image("child")
    back_up({"app:all": index(child), **{f"app:tag{number}": child for number in range(5)}})
    writing, overlaps = set(), []

    def slowly(request):
        overlaps.extend((request.path, other) for other in list(writing))
        writing.add(request.path)
        time.sleep(0.1)
        writing.remove(request.path)
        proxy.forward(request)

    proxy.on("^PUT .*/manifests/", slowly)
    restore(proxy, max_concurrent_jobs=6)
    assert proxy.count("^PUT .*/manifests/") >= 6
    assert overlaps == []


def test_a_refused_signature_leaves_its_image_usable(back_up, restore, target, proxy):
    back_up({"job:2": JOB}, {f"job:{fallback_tag(JOB)}.sig": image("signature")})
    proxy.on(r"PUT .*\.sig", lambda request: request.reply(400))

    with pytest.raises(Failure, match=r"answered 400.*the image itself is restored"):
        restore(proxy)

    assert_serves(target, "job:2", JOB)


@pytest.mark.parametrize("fault", ["busy", "cut", "forgotten", "answer lost", "no mounts"])
def test_uploads_survive_temporary_errors(back_up, restore, target, proxy, fault):
    back_up({"job:2": JOB, "web:1": WEB})
    upload = f"PUT .*digest=.*{BASE.digest[7:]}"
    proxy.on(
        *{
            "busy": (upload, lambda request: request.reply(429, headers={"Retry-After": "0"}), 2),
            "cut": (upload, lambda request: setattr(request, "close_connection", True), 2),
            "forgotten": (upload, lambda request: request.reply(404), 1),
            "answer lost": (upload, lambda request: proxy.forward(request, cut=True), 1),
            "no mounts": ("POST .*mount=", lambda request: request.reply(403)),
        }[fault]
    )

    restore(proxy)

    assert_serves(target, "job:2", JOB)
    assert_serves(target, "web:1", WEB)
    assert proxy.count(upload) == {"busy": 3, "cut": 3, "forgotten": 2, "answer lost": 1, "no mounts": 2}[fault]


def test_retries_are_bounded_and_the_next_run_sends_the_rest(back_up, restore, proxy):
    back_up({"job:2": JOB})
    upload = f"PUT .*digest=.*{BASE.digest[7:]}"
    proxy.on(upload, lambda request: request.reply(503), 5)

    with pytest.raises(Failure, match="answered 503, after 5 attempts"):
        restore(proxy)

    assert proxy.count(upload) == 5
    assert restore(proxy)["bytes_transferred"] == len(BASE.data) + len(JOB.data)


def test_a_token_that_expires_during_an_upload_is_renewed(back_up, restore, target, proxy):
    back_up({"job:2": JOB})
    challenge, tokens = {"WWW-Authenticate": f'Bearer realm="https://{proxy.host}/token"'}, ["first"]

    def guard(request):
        if request.command == "PUT" and BASE.digest[7:] in request.path:
            tokens[1:] = ["second"]
        if request.headers.get("Authorization") != f"Bearer {tokens[-1]}":
            return request.reply(401, headers=challenge)
        return proxy.forward(request)

    proxy.on("GET /token", lambda request: request.reply(200, json.dumps({"token": tokens[-1]}).encode()))
    proxy.on("", guard)

    restore(proxy)

    assert tokens == ["first", "second"]
    assert_serves(target, "job:2", JOB)


def test_the_playbook_pushes_from_s3_and_shows_no_secret(back_up, registry, htpasswd_registry, bucket, tmp_path):
    saved = back_up({"web:1": WEB}, storage=bucket.storage(), base_path="images")
    # A survey gives every variable, and each as text.
    variables = {
        **dict.fromkeys(yaml.safe_load((lab.CHECKOUT / "roles/restore_images/defaults/main.yml").read_text()), ""),
        "export_images_base_path": "images",
        "export_images_storage": json.dumps(bucket.storage()),
        "restore_images_registry": f"{htpasswd_registry.host}/played",
        "restore_images_registries": json.dumps([htpasswd_registry.entry(username=USERNAME, password=PASSWORD)]),
    }

    code, output = run_playbook(tmp_path, variables, "-vvv")

    assert code == 0, output
    assert_serves(registry, "played/web:1", WEB)
    assert f"pushed  {htpasswd_registry.host}/played/web:1" in output
    assert stats.published(output)["restore_images"][variables["restore_images_registry"]]["export"] == saved["id"]
    assert_hidden(output, PASSWORD, SECRET_KEY)
    assert "changed=0" in run_playbook(tmp_path, variables)[1]
