import base64

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._joining import bootstrap_tokens
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Refused
from ansible_collections.boatyard.kube.plugins.modules.bootstrap_token import ARGUMENT_SPEC

from tests.leaks import assert_hidden


class Secrets:
    """Stands in for the API where a scenario would have to wait, or to win a race."""

    def __init__(self):
        self.stored, self.conflicts = {}, 0

    def call(self, method, path, query=None, body=None):
        if method == "GET":
            name = query["fieldSelector"].partition("metadata.name=")[2]
            return {"items": [secret for key, secret in self.stored.items() if name in ("", key)]}
        if self.conflicts:
            self.conflicts -= 1
            raise Refused("changed meanwhile", 409)
        assert (method == "PUT") == (body["metadata"]["name"] in self.stored)
        self.stored[body["metadata"]["name"]] = body
        return body


def read(**options):
    return bootstrap_tokens.read_request({name: spec.get("default") for name, spec in ARGUMENT_SPEC.items()} | options)


def ensure(api, check_mode=False, **options):
    changes = Changes(check_mode)
    token = bootstrap_tokens.ensure(api, read(**options), changes)
    if token.secret:
        assert_hidden(repr([token, changes.result()]), token.secret)
    return token, changes.result()["changed"]


@pytest.mark.parametrize("options", [{"id": "abcdef"}, {"description": "a"}, {"token": "abcdef.0123456789abcdef"}])
def test_a_live_token_is_reused(options):
    api = Secrets()
    assert ensure(api, True, **options)[1]
    assert not api.stored
    first, _ = ensure(api, **options)
    assert ensure(api, ttl="2h", **options) == (first, False)
    narrowed, changed = ensure(api, usages=["signing"], **options)
    assert (narrowed.value, narrowed.expiration, changed) == (first.value, first.expiration, True)


@pytest.mark.parametrize(("options", "count"), [({"id": "abcdef"}, 1), ({"description": "a"}, 2)])
def test_one_that_is_about_to_expire_is_not(options, count):
    api = Secrets()
    first, _ = ensure(api, ttl="5m", **options)
    second, _ = ensure(api, min_remaining="10m", **options)
    assert (second.secret != first.secret, len(api.stored)) == (True, count)
    assert ensure(api, **options) == (second, False)


@pytest.mark.parametrize(
    ("expiration", "reused"),
    [("", True), ("2999-01-01T00:00:00.5+02:00", True), ("2001-01-01T00:00:00Z", False), ("soon", False)],
)
def test_the_expiry_that_others_wrote(expiration, reused):
    api = Secrets()
    first, _ = ensure(api, id="abcdef")
    api.stored["bootstrap-token-abcdef"]["data"]["expiration"] = base64.b64encode(expiration.encode()).decode()
    assert (ensure(api, id="abcdef")[0].secret == first.secret) == reused


def test_a_conflict_is_retried_but_not_for_ever():
    api = Secrets()
    api.conflicts = 2
    assert ensure(api, id="abcdef")[1]
    api.conflicts = 3
    with pytest.raises(Refused):
        ensure(api, id="uvwxyz")


@pytest.mark.parametrize(
    "bad",
    [
        {"token": "abcdef.Hidden"},
        {"id": "abcdef.Hidden"},
        {"ttl": "0"},
        {"ttl": "99999999d"},
        {"ttl": "soon"},
        {"min_remaining": "24h"},
        {"groups": ["system:masters"]},
        {"usages": []},
    ],
    ids=str,
)
def test_bad_options_are_named_and_no_secret_is_repeated(bad):
    with pytest.raises(InvalidInput, match=f"^{next(iter(bad))}: ") as error:
        read(description="a", **bad)
    assert_hidden(str(error.value), "Hidden")


def test_a_token_that_no_run_could_find_again_is_refused():
    with pytest.raises(InvalidInput, match="an id or a description"):
        read()
