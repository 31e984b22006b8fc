import re

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.providers import config, declared, patterns
from hypothesis import given
from hypothesis import strategies as st

from tests.leaks import assert_hidden

SECRET = "correct-horse"
ENTRY = {"name": "vault", "matchImages": ["registry.example.com"]}
TOKEN = {"serviceAccountTokenAudience": "registry", "requireServiceAccount": True, "cacheType": "Token"}
TOKEN_1_33 = {key: value for key, value in TOKEN.items() if key != "cacheType"}


def entries(providers, release="1.34.0", gates=None):
    return [provider.entry for provider in declared.read_providers(providers, version(release), gates or {})]


def refusal(*arguments):
    with pytest.raises(InvalidInput) as raised:
        entries(*arguments)
    return str(raised.value)


def test_the_protocol_and_the_cache_duration_have_defaults():
    assert config.checked_config({"providers": [ENTRY]}, version("1.31.0"), {}) == {
        "apiVersion": "kubelet.config.k8s.io/v1",
        "kind": "CredentialProviderConfig",
        "providers": [{**ENTRY, "apiVersion": "credentialprovider.kubelet.k8s.io/v1", "defaultCacheDuration": "5m"}],
    }


@pytest.mark.parametrize(
    ("preset", "name", "image"),
    [
        ("ecr", "ecr-credential-provider", "123456789012.dkr.ecr.eu-west-1.amazonaws.com/web:1"),
        ("acr", "acr-credential-provider", "shop.azurecr.io/web"),
        ("gcp", "auth-provider-gcp", "europe-docker.pkg.dev/shop/web@sha256:0"),
    ],
)
def test_a_preset_needs_only_a_name(preset, name, image):
    (entry,) = entries([{"preset": preset}])
    assert (entry["name"], patterns.serves(entry, image), patterns.serves(entry, "nginx")) == (name, True, False)
    assert entries(preset) == entries([{"name": preset}]) == entries([{"name": name}]) == [entry]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "a/b"}, "not a program's file name"),
        ({"name": ".."}, "not a program's file name"),
        ({"name": None}, "provider 1: name is required"),
        ({"matchImages": []}, "at least one"),
        ({"matchImage": []}, "did you mean matchImages?"),
        ({"apiVersion": "v1"}, "not one of credentialprovider.kubelet.k8s.io/v1,"),
        ({"defaultCacheDuration": "1d"}, "the largest unit is h"),
        ({"defaultCacheDuration": 30}, "not a duration"),
        ({"defaultCacheDuration": "-1s"}, "negative"),
        ({"args": "--v=3"}, "args: expected a list"),
        ({"preset": "aws"}, "not one of ecr, acr, gcp"),
        ({"url": "https://example.com/p"}, "url needs a checksum"),
        ({"url": "https://example.com/p", "checksum": "md5:00"}, "not a SHA-256"),
        ({"url": "https://example.com/p", "src": "p"}, "not both"),
        ({"tokenAttributes": TOKEN_1_33}, "cacheType is required"),
        ({"tokenAttributes": TOKEN, "apiVersion": config.PROTOCOLS[1]}, "needs the apiVersion"),
        ({"tokenAttributes": {**TOKEN, "requiredServiceAccountAnnotationKeys": ["a b"]}}, "not an annotation key"),
        ({"tokenAttributes": {**TOKEN, "optionalServiceAccountAnnotationKeys": ["a", "a"]}}, "listed twice"),
        (
            {
                "tokenAttributes": {
                    **TOKEN,
                    "requireServiceAccount": False,
                    "requiredServiceAccountAnnotationKeys": ["a"],
                }
            },
            "needs requireServiceAccount: true",
        ),
    ],
)
def test_refusals_name_the_cause(fields, message):
    assert message in refusal([{**ENTRY, **fields}])


def test_all_problems_come_in_one_message():
    assert refusal([{**ENTRY, "url": "example.com/p"}, {**ENTRY, "args": 1}]).startswith("3 problems")


def test_token_attributes_follow_the_version_and_its_gate():
    old, new = ([{**ENTRY, "tokenAttributes": token}] for token in (TOKEN_1_33, TOKEN))
    assert "1.33 or newer" in refusal(old, "1.32.0", {config.TOKEN_GATE: True})
    assert config.TOKEN_GATE in refusal(old, "1.33.0")
    assert entries(old, "1.33.0", {config.TOKEN_GATE: True})[0]["tokenAttributes"] == TOKEN_1_33
    assert "cacheType needs kubelet 1.34" in refusal(new, "1.33.0", {config.TOKEN_GATE: True})
    assert entries(new)[0]["tokenAttributes"] == TOKEN
    assert config.TOKEN_GATE in refusal(new, "1.34.0", {config.TOKEN_GATE: False})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("https://example.com", "example.com"),
        ("https://example.com/v2/", "example.com"),
        ("example.com/*", "example.com"),
        ("example.com:5000/team/*", "example.com:5000/team/"),
        ("example.com/web:1", "example.com/web"),
        ("example.com/web@sha256:00", "example.com/web"),
        ("example.com/Team", "example.com/team"),
        (".example.com", "*.example.com"),
        ("eu?.example.com", "eu*.example.com"),
        ("index.docker.io", "docker.io"),
        ("shop/web", "docker.io/shop/web"),
        ("nginx", "docker.io/library/nginx"),
    ],
)
def test_a_pattern_that_never_matches_is_refused_with_the_one_meant(written, meant):
    assert refusal([{**ENTRY, "matchImages": [written]}]).endswith(f"did you mean {meant}?")


@pytest.mark.parametrize("pattern", ["*.*.io", "*-eu.example.com/a/b", "registry:5000", "localhost", "[fd00::1]:5000"])
def test_patterns_that_can_match_are_kept(pattern):
    assert patterns.read_pattern(pattern) == pattern


@given(st.lists(st.sampled_from([*"aB1.*/:@?[] -", "https://", "a.io", "v2"]), max_size=8).map("".join))
def test_an_accepted_or_suggested_pattern_matches_some_image(written):
    try:
        pattern = patterns.read_pattern(written)
    except InvalidInput as error:
        meant = re.search(r"did you mean (.*)\?$", str(error))
        pattern = patterns.read_pattern(meant[1]) if meant else "a.io"
    host, _, path = pattern.partition("/")
    hosts = (host.replace("*", "x"), "localhost")
    assert any(patterns.serves({"matchImages": [pattern]}, f"{each}/{path}x/y") for each in hosts)


@pytest.mark.parametrize(
    "providers",
    [
        [{**ENTRY, "env": SECRET}],
        [{**ENTRY, "env": [f"A={SECRET}"]}],
        [{**ENTRY, "env": [{f"A={SECRET}": None}]}],
        [{**ENTRY, "env": [{"name": f"A={SECRET}"}]}],
        [{**ENTRY, "env": {"A": [SECRET]}}],
        [{**ENTRY, "matchImages": [f"https://me:{SECRET}@example.com"]}],
        [{**ENTRY, "url": f"ftp://me:{SECRET}@example.com"}],
        f'[{{"env": {{"A": "{SECRET}", broken',
    ],
)
def test_no_refusal_quotes_a_secret(providers):
    assert_hidden(refusal(providers), SECRET)
