import base64
import json

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.credentials import (
    Credential,
    credentials_for,
    matches,
    parse_docker_config,
)
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.endpoint import Challenge, parse_challenge


def test_the_kubelets_tables(shared_data):
    table = json.loads((shared_data / "kubelet_url_match.json").read_text())
    for case in table["cases"]:
        assert matches(case["glob"], case["target"]) == case["expected"], case
    for case in table["keyring_cases"]:
        assert bool(credentials_for(case["target"], [(case["glob"], Credential("u", "p"))])) == case["expected"], case


@pytest.mark.parametrize(
    ("repository", "expected"),
    [
        ("r.io/team/app", ["r.io/team", "r.io", "*.io"]),
        ("r.io:5000/team/app", []),
        ("[fd00::1]:5000/app", ["[fd00::1]:5000"]),
        ("docker.io/library/nginx", ["*.io"]),
    ],
)
def test_all_matches_count_the_most_specific_first(repository, expected):
    keys = ["*.io", "r.io", "r.io/team", "[fd00::1]:5000", "https://index.docker.io/v1/"]
    found = credentials_for(repository, [(key, Credential(key, "p")) for key in keys])
    assert [credential.username for credential in found] == expected


def test_the_old_index_is_docker_hubs_last_resort():
    logins = [("https://index.docker.io/v1/", Credential("u", "p"))]
    assert credentials_for("docker.io/library/nginx", logins)
    assert not credentials_for("quay.io/library/nginx", logins)


def test_both_formats_of_pull_secret():
    entries = {
        "a.io": {"auth": base64.b64encode(b"u:p:q").decode()},
        "b.io": {"username": "v", "password": "w"},
        "c.io": {},
    }
    expected = [("a.io", Credential("u", "p:q")), ("b.io", Credential("v", "w"))]
    assert parse_docker_config(json.dumps(entries).encode()) == expected
    assert parse_docker_config(json.dumps({"auths": entries}).encode()) == expected


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b'{"auths": {"a.io": "secret"}}',
        b'{"a.io": {"auth": "c2VjcmV0"}}',
        pytest.param(b"[" * 5000, id="nested"),
        rb'{"a.io": {"username": "u", "password": "\ud800"}}',
        rb'{"a.io": {"identitytoken": "\ud800"}}',
    ],
)
def test_a_malformed_secret_is_not_quoted(content):
    with pytest.raises(ValueError, match=r"^it is not a Docker configuration$"):
        parse_docker_config(content)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ('Basic realm="Bearer realm=x"', Challenge("basic")),
        ("BASIC", Challenge("basic")),
        ("Negotiate", None),
        ("", None),
        (
            'Basic realm="r", bearer Realm=https://a.io/t,service="s",scope="repository:a:pull,push repository:b:pull"',
            Challenge("bearer", "https://a.io/t", "s", frozenset({"repository:a:pull,push", "repository:b:pull"})),
        ),
    ],
)
def test_challenges(header, expected):
    assert parse_challenge(header) == expected
