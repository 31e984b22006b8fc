import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._oci.errors import StoreError
from ansible_collections.boatyard.kube.plugins.module_utils._store.location import open_backend
from ansible_collections.boatyard.kube.plugins.module_utils._store.s3.parts import buffers_for, cut, part_size_for
from ansible_collections.boatyard.kube.plugins.module_utils._store.s3.settings import Keys, parse_prefix, parse_settings
from hypothesis import given
from hypothesis import strategies as st

from tests.leaks import assert_hidden

ENVIRONMENT = {"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "other", "AWS_SESSION_TOKEN": "other"}


@pytest.mark.parametrize(("path", "prefix"), [("/", ""), ("/a//b/", "a/b/"), ("a", "a/"), ("~/a", "~/a/")])
def test_prefixes(path, prefix):
    assert parse_prefix(path) == prefix


def test_the_resources_spellings_and_the_environment():
    arn = "arn:aws:iam::123456789012:role/team/backup"
    given = {"bucket": "b", "region": "", "accessKey": "id", "secretKey": "key\n", "useRole": True, "roleARN": arn}
    settings = parse_settings(given, {**ENVIRONMENT, "AWS_REGION": "eu-west-1", "AWS_URL": "localhost:9000"}, None)
    assert (settings.keys, settings.role_arn, settings.use_role) == (Keys("id", "key"), arn, True)
    assert (settings.region, settings.endpoint) == ("eu-west-1", "https://localhost:9000")


@pytest.mark.parametrize(
    "data",
    [
        {"AWS_ACCESS_KEY_ID": "id\n", "AWS_SECRET_ACCESS_KEY": "key"},
        {"accessKey": "id", "secretKey": "key"},
        {"access-key-id": "id", "secret-access-key": "key"},
        {"cloud": "[default]\naws_access_key_id = id\naws_secret_access_key = key\n"},
    ],
)
def test_a_secrets_spellings(data):
    assert parse_settings({"bucket": "b", "secret_name": "s"}, ENVIRONMENT, {"s": data}.get).keys == Keys("id", "key")


@pytest.mark.parametrize(
    ("s3", "cause"),
    [
        ({"bucket": ""}, "bucket: it is required"),
        ({"bucket": "b/prefix"}, "a prefix goes in base_path"),
        ({"access_key": "id", "secret_key": ""}, "needed together"),
        ({"access_key": "hid\nden", "secret_key": "hidden"}, "line break"),
        ({"access_key": "id", "secret_key": "hidden", "secret_name": "s"}, "only one of"),
        ({"secret_name": "s"}, "its entries are: password"),
        ({"role_arn": "backup"}, "not a role's ARN"),
        ({"endpoint": "ftp://localhost"}, "not a URL"),
        ({"endpoint": "https://id:hidden@localhost"}, "must not hold a login"),
        ({"ca_cert": "/absent.pem"}, "neither PEM"),
        ({"server_side_encryption": "true"}, "not one of AES256, aws:kms"),
        ({"server_side_encryption": "aes256", "kms_key_id": "k"}, "uses no KMS key"),
        ({"kms_key_id": "two words"}, "alias of a KMS key"),
    ],
)
def test_bad_settings(s3, cause):
    with pytest.raises(InvalidInput, match=cause) as raised:
        parse_settings({"bucket": "b", **s3}, ENVIRONMENT, lambda _: {"password": "hidden"})
    assert_hidden(str(raised.value), "hidden")


@pytest.mark.parametrize(
    ("path", "storage", "cause"),
    [
        ("a", {"target": "s3", "s3": {"bucket": "b", "secret_name": "s"}}, "no cluster here"),
        ("a/../b", {"target": "S3"}, "no prefix for S3"),
        ("s3://b/a", None, "is a URL"),
        ("a", {"s3": {"bucket": "b"}}, "set it to S3"),
    ],
)
def test_bad_locations(path, storage, cause):
    with pytest.raises(InvalidInput, match=cause):
        open_backend(path, storage)


@given(st.lists(st.binary(max_size=9)), st.integers(1, 7))
def test_parts_are_equal_and_join_to_the_content(chunks, size):
    content = b"".join(chunks)
    with buffers_for(len(content), size) as buffers:
        parts, previous = [], None
        for part in cut(chunks, len(content), buffers):
            # The previous part may still be on its way.
            assert previous is None or previous.content == parts[-1]
            parts.append(bytes(part.read(1)) + bytes(part.read()))
            previous = part
    assert parts == [content[start : start + size] for start in range(0, len(content), size)]


@pytest.mark.parametrize("announced", [1, 3])
def test_content_of_another_size_yields_no_last_part(announced):
    with pytest.raises(StoreError, match="announced"):
        next(cut([b"ab"], announced, [memoryview(bytearray(5))]))


def test_a_huge_blob_fits_the_limit_on_parts():
    assert part_size_for(2**40) * 10_000 >= 2**40
