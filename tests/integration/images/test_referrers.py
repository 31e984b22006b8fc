"""The ways in which registries tell, or refuse to tell, what is attached to an image."""

import pytest

from tests.integration.images.support.content import digests, image, index, stored_digests
from tests.integration.images.support.scripted import APP, status


def test_the_referrers_api_with_pages_and_referrers_of_referrers(pull, scripted, store):
    sbom, scan, signature = image("sbom"), image("scan"), image("signature")
    for referrer in (sbom, scan, signature):
        scripted.add("unused:1", referrer)
    scripted.referrers = {APP.digest: [scan], sbom.digest: [signature]}
    link = {"Link": f'</v2/app/referrers/{APP.digest}?page=2>; rel="next"'}
    scripted.on(f"referrers/{APP.digest}$", lambda request: request.reply(200, index(sbom).data, link))
    assert set(pull()["export"]["images"][0]["referrers"]) == {sbom.digest, scan.digest, signature.digest}
    assert stored_digests(store) == digests(APP, sbom, scan, signature)


@pytest.mark.parametrize("code", [400, 401, 404, 406])
def test_without_the_referrers_api_the_tag_is_read(pull, scripted, store, code):
    listed = index(image("sbom"))
    scripted.add(f"app:{APP.digest.replace(':', '-')}", listed)
    scripted.on("/referrers/", status(code))
    pull()
    assert stored_digests(store) == digests(APP, listed)


@pytest.mark.parametrize("way", ["api", "list", "cosign"])
def test_referrers_behind_a_refusal_are_carried_over_until_they_are_gone(pull, scripted, store, warnings, way):
    signature, stem = image("signature"), APP.digest.replace(":", "-")
    tag, attached = {
        "api": ("other", signature),
        "list": (stem, index(signature)),
        "cosign": (f"{stem}.sig", signature),
    }[way]
    scripted.add(f"app:{tag}", attached)
    scripted.referrers = {APP.digest: [signature]} if way == "api" else None
    pull()
    refusing = True
    scripted.on(
        "/referrers/|/manifests/sha256-", lambda request: (status(403) if refusing else scripted.serve)(request)
    )

    assert not pull(retention={"max_successful": 1})["changed"]

    assert stored_digests(store) == digests(APP, attached)
    assert "app:1 keeps from an earlier export" in warnings[-1]
    assert signature.digest in warnings[-1] or attached.digest in warnings[-1]
    refusing, scripted.referrers = False, {}
    del scripted.content[f"app:{tag}"]
    pull(retention={"max_successful": 1})
    assert stored_digests(store) == digests(APP)


def test_a_refusal_warns_also_with_nothing_to_carry_over(pull, scripted, store, warnings):
    signature = image("signature")
    scripted.add("other:1", signature)
    scripted.referrers = {APP.digest: [signature]}
    scripted.on("/referrers/", status(403), times=1)
    pull()
    assert warnings == [f"{scripted.host} refuses to tell all that is attached to images; signatures may be missing"]
    pull()
    (store / "blobs" / signature.parts[0].digest.replace(":", "/")).unlink()
    scripted.on("/referrers/", status(403))
    assert pull()["export"]["images"][0]["referrers"] == []
    assert "loses" in warnings[-1]
    assert signature.digest in warnings[-1]
