import contextlib

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.cluster.workloads import KINDS, uses_in
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.image_list import select
from ansible_collections.boatyard.kube.plugins.module_utils._oci.reference import Reference, parse_reference
from hypothesis import given, settings
from hypothesis import strategies as st

DIGEST = "sha256:" + "ab" * 32
seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nginx", "docker.io/library/nginx:latest"),
        ("nginx:5000", "docker.io/library/nginx:5000"),
        ("team/app", "docker.io/team/app:latest"),
        ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
        ("localhost/app", "localhost/app:latest"),
        ("Registry/app", "Registry/app:latest"),
        ("reg:5000/a__b/c--d.e", "reg:5000/a__b/c--d.e:latest"),
        ("[fd00::1]:5000/app:_1", "[fd00::1]:5000/app:_1"),
        (f"app@{DIGEST}", f"docker.io/library/app@{DIGEST}"),
        (f"a.io/app:1@{DIGEST}", f"a.io/app:1@{DIGEST}"),
    ],
)
def test_defaults(text, expected):
    assert str(parse_reference(text)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a repository"),
        ("App", "a repository"),
        ("[::::]/x:1", "not a host"),
        ("[f]:5000/x:1", "not a host"),
        ("a.io/a___b", "a repository"),
        ("a.io/../b", "a repository"),
        ("a.io/" + "a" * 256, "a repository"),
        ("app\n", "a repository"),
        ("app:", "a tag"),
        ("app:-1", "a tag"),
        ("app:" + "1" * 129, "a tag"),
        ("app@sha256:abc", "a digest"),
        ("a.io:99999/app", "not a host"),
        ("https://a.io/app", "scheme"),
        ("ab" * 32, "image ID"),
        (DIGEST, "image ID"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_reference(text)


@seeded
@given(
    st.builds(
        Reference,
        host=st.sampled_from(["a.io", "localhost", "reg:5000", "10.0.0.1:80", "[::1]", "[::1]:5000"]),
        path=st.from_regex(r"[a-z0-9]{1,5}((\.|__?|--?|/)[a-z0-9]{1,5}){0,4}", fullmatch=True),
        tag=st.from_regex(r"[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,20}", fullmatch=True),
        digest=st.sampled_from([None, DIGEST, "sha512:" + "0" * 128]),
    )
)
def test_a_reference_survives_being_written_out(reference):
    assert parse_reference(str(reference)) == reference


@seeded
@given(st.text("aZ0./:@_-[] \né", max_size=12))
def test_any_text_is_refused_or_has_a_stable_form(text):
    with contextlib.suppress(InvalidInput):
        once = str(parse_reference(text))
        assert str(parse_reference(once)) == once


def test_a_real_applications_manifests(shared_data):
    kinds = {kind.name: kind for kind in KINDS}
    objects = filter(None, yaml.safe_load_all((shared_data / "microservices-demo.yaml").read_text()))
    uses = [use for item in objects if item["kind"] in kinds for use in uses_in(kinds[item["kind"]], item)]
    wanted, malformed = select(uses, [])
    assert (len(wanted), malformed) == (13, [])
    assert "docker.io/library/redis:alpine" in {str(image.reference) for image in wanted}
    assert [image.reference.path for image in wanted if image.digest] == ["library/busybox"]
