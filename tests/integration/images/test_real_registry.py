"""Exports from docker-registry, checked with skopeo and crane."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure

from tests import lab
from tests.integration.images.support.content import digests, image, index, index_names, layer, snapshot, stored_digests
from tests.integration.images.support.registry import PASSWORD, USERNAME
from tests.integration.images.support.restoring import SHARED_LAYOUT, shared_layout
from tests.integration.images.support.servers import free_port
from tests.leaks import assert_hidden


def run_tool(program, *arguments):
    environment = {**os.environ, "SSL_CERT_FILE": str(lab.CA_CERT)}
    done = subprocess.run([lab.tool(program), *arguments], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_skopeo_and_crane_see_the_source_in_the_store(export, registry, store, tmp_path):
    base = layer(b"base")
    multi, docker = index(image("a", base), image("a", base, arch="arm64")), image("b", docker=True)
    names = [registry.push("judged/multi:1", multi), registry.push("judged/docker:1", docker)]

    result = export(*names, registries=[registry.entry()])["export"]

    assert {i["reference"]: i["digest"] for i in result["images"]} == {
        name: run_tool("crane", "digest", name).decode().strip() for name in names
    }
    assert stored_digests(store) == digests(multi, docker)
    assert result["bytes_transferred"] == result["size"] == sum(p.stat().st_size for p in store.glob("blobs/*/*"))
    for name in (names[0], f"{registry.host}/judged/multi@{multi.digest}"):
        assert run_tool("skopeo", "inspect", "--raw", f"oci:{store}:{name}") == multi.data
    copy = ("--insecure-policy", "copy", "--all", "--preserve-digests")
    run_tool("skopeo", *copy, f"oci:{store}:{names[0]}", f"oci:{tmp_path}/copy:x")
    assert stored_digests(tmp_path / "copy") == digests(multi)
    run_tool("crane", "push", "--index", store, f"{registry.host}/judged/back:1")
    assert run_tool("crane", "manifest", f"{registry.host}/judged/back@{docker.digest}") == docker.data


def test_check_mode_predicts_and_a_rerun_only_confirms(export, registry, store):
    name, options = registry.push("rerun/app:1", image("rerun")), {"registries": [registry.entry()]}

    predicted = export(name, check_mode=True, **options)
    assert predicted["changed"]
    assert not store.exists()

    first = export(name, **options)
    assert predicted["export"] == {**first["export"], "id": None, "completed_at": None}
    before = snapshot(store)
    for check_mode, added in ((True, []), (False, [store / "confirmations/v1"])):
        again = export(name, check_mode=check_mode, **options)
        assert (again["changed"], again["export"]["bytes_transferred"]) == (False, 0)
        assert again["export"]["id"] == first["export"]["id"]
        after = snapshot(store)
        assert before.items() <= after.items()
        assert [path.parent for path in after.keys() - before.keys()] == added


def test_a_moved_tag_is_a_new_export_and_the_old_digest_stays_named(export, registry, store):
    base = layer(b"base" * 1000)
    old, new = image("old", base), image("new", base)
    name = registry.push("moved/app:1", old)
    first = export(name, registries=[registry.entry()])["export"]
    registry.push("moved/app:1", new)

    second = export(name, registries=[registry.entry()])["export"]

    assert second["id"] > first["id"]
    assert second["bytes_transferred"] == second["size"] - len(base.data)
    pinned = {f"{registry.host}/moved/app@{each.digest}": each.digest for each in (old, new)}
    assert index_names(store) == {name: new.digest, **pinned}


@pytest.mark.parametrize("damage", ["truncated layer", "spoilt manifest", "lost index"])
def test_a_rerun_repairs_the_store(export, registry, store, damage):
    app = image("mended")
    name = registry.push("mended/app:1", app)
    first = export(name, registries=[registry.entry()])
    if damage == "lost index":
        (store / "index.json").unlink()
    else:
        blob, content = (app.parts[1], b"") if damage == "truncated layer" else (app, b"x" * len(app.data))
        (store / "blobs" / blob.digest.replace(":", "/")).write_bytes(content)

    assert export(name, check_mode=True, registries=[registry.entry()])["changed"]
    again = export(name, registries=[registry.entry()])

    assert (again["changed"], again["export"]["id"]) == (True, first["export"]["id"])
    assert stored_digests(store) == digests(app)
    assert index_names(store)[name] == app.digest


@pytest.mark.parametrize("kind", ["htpasswd_registry", "token_registry"])
def test_logins(export, registry, request, kind):
    guarded, app = request.getfixturevalue(kind), image("private")
    registry.push("private/app:1", app)
    name = f"{guarded.host}/private/app:1"

    with pytest.raises(Failure, match=r"answered 401.*give a login"):
        export(name, registries=[guarded.entry()])
    with pytest.raises(Failure, match=f"answered 401.*login of {USERNAME}") as refused:
        export(name, registries=[guarded.entry(username=USERNAME, password="not-this-one")])
    assert_hidden(str(refused.value), "not-this-one")
    result = export(name, registries=[guarded.entry(username=USERNAME, password=PASSWORD)])
    assert result["export"]["images"][0]["digest"] == app.digest


def test_a_private_ca_must_be_given_or_waived(export, registry):
    name = registry.push("tls/app:1", image("tls"))
    with pytest.raises(Failure, match=r"is not trusted .* give its ca_cert"):
        export(name)
    for entry in ({"ca_cert": str(lab.CA_CERT)}, {"validate_certs": False}):
        assert export(name, registries=[{"host": registry.host, **entry}])["export"]["progress"] == "COMPLETED"


def test_the_certificate_must_be_for_the_host(export, registry):
    # Another spelling of the same address, which the certificate does not list.
    alias = registry.host.replace("127.0.0.1", "127.1")
    with pytest.raises(Failure, match="is for another name"):
        export(f"{alias}/tls/app:1", registries=[registry.entry(host=alias)])


def test_a_mirror_with_a_prefix_and_its_own_login_stands_in_for_a_dead_origin(
    export, registry, htpasswd_registry, store
):
    app, origin = image("mirrored"), f"127.0.0.1:{free_port()}"
    registry.push("cache/team/app:1", app)
    registries = [
        {"host": origin, "mirror": f"https://{htpasswd_registry.host}/cache"},
        htpasswd_registry.entry(username=USERNAME, password=PASSWORD),
    ]
    export(f"{origin}/team/app:1", registries=registries)
    assert index_names(store)[f"{origin}/team/app:1"] == app.digest


def test_one_bad_image_fails_the_export_and_the_next_run_fetches_only_it(export, registry, store):
    good, late = image("good"), image("late")
    names = [registry.push("partial/good:1", good), f"{registry.host}/partial/late:1"]

    with pytest.raises(Failure, match=r"1 of 2 images.*\n.*partial/late:1: .* has no manifest 1") as failed:
        export(*names, registries=[registry.entry()])
    result = failed.value.result["export"]
    assert (result["progress"], result["completed_images"]) == ("FAILED", 1)
    assert index_names(store)[names[0]] == good.digest

    registry.push("partial/late:1", late)
    result = export(*names, registries=[registry.entry()])["export"]
    assert [entry["state"] for entry in result["images"]] == ["present", "fetched"]


def test_signatures_of_an_index_and_of_its_platforms(export, registry, store, tmp_path):
    child, signature, attestation = image("signed"), image("signature"), image("attestation")
    app = index(child)
    name = registry.push("signed/app:1", app)
    tagged = registry.push(f"signed/app:{app.digest.replace(':', '-')}.sig", signature)
    registry.push(f"signed/app:{child.digest.replace(':', '-')}.att", attestation)

    export(name, registries=[registry.entry()])
    export(name, registries=[registry.entry()], referrers=False, base_path=str(tmp_path / "bare"))

    assert stored_digests(store) == digests(app, signature, attestation)
    assert index_names(store)[tagged] == signature.digest
    assert stored_digests(tmp_path / "bare") == digests(app)


def test_exports_at_once_all_reach_the_index(export, registry, store):
    base = layer(b"shared" * 100_000)
    apps = {registry.push(f"together/app:{n}", app): app for n in range(4) for app in [image(str(n), base)]}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: export(name, name=name, registries=[registry.entry()]), apps))
    assert stored_digests(store) == digests(*apps.values())
    assert index_names(store).keys() >= apps.keys()
    assert not [*store.glob("locks/*"), *store.glob("uploads/*")]


@pytest.mark.skipif(not SHARED_LAYOUT.is_dir(), reason="../shared/data is absent")
def test_another_projects_layout_with_its_referrers(export, registry, store):
    tagged = shared_layout()
    names = {tag: registry.push(f"outside/repo:{tag}", root) for tag, root in tagged.items()}
    plain = [tag for tag in tagged if not tag.startswith("sha256-")]

    result = export(*(names[tag] for tag in plain), registries=[registry.entry()])["export"]

    assert {i["reference"]: i["digest"] for i in result["images"]} == {names[t]: tagged[t].digest for t in plain}
    assert stored_digests(store) == digests(*tagged.values())
    (v2,) = (entry for entry in result["images"] if entry["reference"] == names["v2"])
    assert {tagged["a1"].digest, tagged["a2"].digest} <= set(v2["referrers"])
