"""Encryption, missing rights and versioning in MinIO, and a proxy before it that answers as other services do."""

import pytest
import urllib3
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._images.custom_resource.tenancy import read_tenancy
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs import assignment, assignment_builder
from ansible_collections.boatyard.kube.plugins.module_utils._store.s3.bucket import Bucket
from ansible_collections.boatyard.kube.plugins.module_utils._store.s3.settings import parse_settings

from tests.integration.images.support.s3 import KMS_KEY, limited
from tests.integration.images.support.servers import serving
from tests.integration.images.support.stores import BIG, Place, exporting, prepared, random_image

pytestmark = pytest.mark.extended

ALL = ("Allow", ["s3:*"], "*")
KEEP_ONE = {"retention": {"max_successful": 1}}


@pytest.fixture
def place(bucket):
    return Place(bucket.name, bucket)


@pytest.fixture
def version(registry):
    return lambda tag, size=50: exporting(registry, registry.push(f"services/app:{tag}", random_image(tag, size)))


def encryptions(bucket):
    heads = (bucket.server.client.head_object(Bucket=bucket.name, Key=key) for key in bucket.keys(""))
    return {(head.get("ServerSideEncryption"), head.get("SSEKMSKeyId", "").rpartition(":")[2]) for head in heads}


def proxy(minio, fault, change=lambda request, body: body):
    """Passes each request on, unless `fault` returns an answer for it. The answers lose all x-amz- headers."""
    pool = urllib3.PoolManager(retries=False)

    def answer(request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if refusal := fault(request):
            return request.reply(*refusal)
        body = change(request, body)
        passed = pool.request(request.command, minio.endpoint + request.path, body=body, headers=dict(request.headers))
        return request.reply(passed.status, passed.data, {"ETag": passed.headers.get("ETag", "")})

    return serving(answer)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"server_side_encryption": "aes256"}, ("AES256", "")), ({"kms_key_id": KMS_KEY}, ("aws:kms", KMS_KEY))],
)
def test_every_object_is_encrypted(place, bucket, version, options, expected):
    storage = bucket.storage(**options)
    for _ in range(2):
        place.run("image_export", storage=storage, **version("big", BIG))
    place.run("image_copy", to_base_path="copy", to_storage=storage, verify=True)
    assert (len(place.files("confirmations")), encryptions(bucket)) == (1, {expected})


def test_a_job_and_a_tenant_encrypt_too(bucket):
    s3 = bucket.storage()["s3"]
    destination = {"base_path": "/", "bucket": bucket.name, "endpoint": s3["endpoint"], "kms_key_id": KMS_KEY}
    confined = read_tenancy([destination], {}).confine_store("shop", {"base_path": "a", "storage": bucket.storage()})
    settings = assignment_builder.portable(parse_settings(confined["storage"]["s3"], {}, None))
    sent = assignment.unpack(
        assignment.pack(assignment.Assignment("", 1, "", settings, "a/", [], [], {}, False, [], {}))
    )
    Bucket(sent.s3, sent.prefix).write("jobs/result", [b"1"], 1)
    assert encryptions(bucket) == {("aws:kms", KMS_KEY)}


def test_an_unknown_key_or_a_service_that_does_not_encrypt_gets_no_blob(place, bucket, minio, version):
    with pytest.raises(Failure, match=r"cannot write .*locks.*[Kk]ey"):
        place.run("image_export", storage=bucket.storage(kms_key_id="absent"), **version("1"))
    with proxy(minio, lambda _: None) as host, pytest.raises(Failure, match="did not confirm that it encrypted"):
        place.run("image_export", storage=bucket.storage(endpoint=f"http://{host}", kms_key_id=KMS_KEY), **version("1"))
    assert place.files() == []


def test_429_is_tried_again(place, bucket, minio, version):
    body = b"<Error><Code>TooManyRequests</Code><Message>Slow down</Message></Error>"
    seen, refusal = {}, (429, body, {"Retry-After": "0"})

    def every_other(request):
        key = request.command, request.path.partition("X-Amz")[0]
        seen[key] = not seen.get(key)
        return refusal if seen[key] else None

    with proxy(minio, every_other) as host:
        storage = bucket.storage(endpoint=f"http://{host}")
        place.run("image_export", storage=storage, **version("1", BIG))
        assert place.run("image_export", storage=storage, **version("2", BIG), **KEEP_ONE)["removed"]
    assert (len(place.whole_exports()), place.garbage()) == (1, set())

    tries = []
    with proxy(minio, lambda _: tries.append(1) or refusal) as host, pytest.raises(Failure, match="TooManyRequests"):
        place.run("image_export_info", storage=bucket.storage(endpoint=f"http://{host}"))
    assert len(tries) == 5


@pytest.mark.parametrize("right", ["ListBucket", "GetObject", "PutObject"])
def test_the_first_export_names_a_missing_right_and_writes_nothing(place, bucket, version, right):
    storage = limited(bucket, ALL, ("Deny", [f"s3:{right}"], "*"))
    with pytest.raises(Failure, match=rf"needs the right s3:{right}\b"):
        place.run("image_export", storage=storage, **version("1"))
    assert place.files() == []


RIGHTS_FOR_LATER = [
    ("AbortMultipartUpload", "*"),
    *(("DeleteObject", f"*/{x}/*") for x in ("locks", "exports", "blobs")),
]


def warnings_of(place, module, **options):
    warnings = []
    prepared(module, {**place.options, **options}, warn=warnings.append)()
    return "\n".join(warnings)


@pytest.mark.parametrize(("right", "keys"), RIGHTS_FOR_LATER)
def test_a_prune_and_a_copy_only_warn_of_a_right_that_they_can_do_without(place, bucket, version, right, keys):
    export_id = place.run("image_export", **version("1"))["export"]["id"]
    storage, wanted = limited(bucket, ALL, ("Deny", [f"s3:{right}"], keys)), f"needs the right s3:{right}"
    assert wanted in warnings_of(place, "image_prune", storage=storage, **KEEP_ONE)
    of_copy = warnings_of(place, "image_copy", to_base_path="copy", to_storage=storage)
    assert (wanted in of_copy) == (keys in ("*", "*/locks/*"))
    assert Place("copy", bucket).whole_exports() == [export_id]


@pytest.mark.parametrize(("right", "keys"), RIGHTS_FOR_LATER)
def test_an_export_only_warns_of_a_right_that_it_can_do_without(place, bucket, version, right, keys):
    storage = limited(bucket, ALL, ("Deny", [f"s3:{right}"], keys))
    warnings = warnings_of(place, "image_export", storage=storage, **version("1"), **KEEP_ONE)
    assert (f"needs the right s3:{right}" in warnings, len(place.whole_exports())) == (True, 1)


def test_exports_and_prunes_work_without_the_rights_that_they_never_use(place, bucket, version):
    unused = ("Deny", ["s3:AbortMultipartUpload", "s3:GetBucketVersioning"], "*")
    storage = limited(bucket, ALL, unused, ("Deny", ["s3:GetObject"], "*/locks/*"))
    for tag in "12":
        result = place.run("image_export", storage=storage, **version(tag, BIG), **KEEP_ONE)
    assert (place.whole_exports(), place.garbage()) == ([result["export"]["id"]], set())


def test_retention_names_the_right_to_list_uploads_before_anything_is_due(place, bucket, version):
    right = "ListBucketMultipartUploads"
    storage = limited(bucket, ALL, ("Deny", [f"s3:{right}"], "*"))
    with pytest.raises(Failure, match=rf"the export is recorded, but .*needs the right s3:{right}") as raised:
        place.run("image_export", storage=storage, **version("1"), **KEEP_ONE)
    assert place.whole_exports() == [raised.value.result["export"]["id"]]
    assert place.run("image_export", storage=storage, **version("2"))["changed"]


def test_an_export_that_fails_after_its_commit_tells_what_was_done(place, bucket, version):
    first = place.run("image_export", **version("1"))["export"]["id"]
    storage = limited(bucket, ALL, ("Deny", ["s3:PutObject"], "*/index.json"))
    with pytest.raises(Failure, match=r"(?s)index\.json lags.*pruning stopped") as raised:
        place.run("image_export", storage=storage, **version("2"), **KEEP_ONE)
    result = raised.value.result
    assert (result["changed"], result["removed"], result["bytes_freed"]) == (True, [first], 0)
    assert place.whole_exports() == [result["export"]["id"]]


@pytest.mark.parametrize(
    ("before", "after", "may_ask", "retains"),
    [
        ("Enabled", "Enabled", True, True),
        ("Enabled", "Enabled", False, True),
        (None, "Enabled", True, True),
        ("Enabled", "Suspended", True, True),
        ("Suspended", "Suspended", True, False),
        (None, None, False, False),
    ],
)
def test_old_versions_are_not_counted_as_freed(place, bucket, minio, version, before, after, may_ask, retains):
    for tag, status in (("1", before), ("2", after)):
        if status:
            minio.client.put_bucket_versioning(Bucket=bucket.name, VersioningConfiguration={"Status": status})
        place.run("image_export", **version(tag))
    storage = bucket.storage() if may_ask else limited(bucket, ALL, ("Deny", ["s3:GetBucketVersioning"], "*"))
    options, warnings = {**place.options, "storage": storage, **KEEP_ONE}, []

    def used():
        versions = minio.client.list_object_versions(Bucket=bucket.name, Prefix=f"{place.base_path}/blobs/")
        return sum(found["Size"] for found in versions["Versions"])

    earlier, predicted = used(), prepared("image_prune", options, check_mode=True)()
    result = prepared("image_prune", options, warn=warnings.append)()
    assert (result, result["bytes_freed"]) == (predicted, earlier - used())
    assert (result["bytes_retained"] > 0, any("lifecycle rule" in text for text in warnings)) == (retains, retains)


def test_by_name_an_export_leaves_other_names_alone(place, version):
    ids = [place.run("image_export", name=name, **version(tag))["export"]["id"] for name, tag in ("a1", "a2", "b1")]
    retention = {"max_successful": 1, "by_name": True}
    assert place.run("image_export", name="b", retention=retention, **version("2"))["removed"] == [ids[2]]
    assert place.run("image_prune", retention=retention)["removed"] == [ids[0]]


@pytest.mark.parametrize("size", [100, BIG])
@pytest.mark.parametrize("signs_body", [False, True])
def test_the_service_refuses_a_body_that_was_damaged_on_the_way(bucket, minio, size, signs_body):
    headers = []

    def damaged(request, body):
        if request.command != "PUT":
            return body
        headers.append(request.headers)
        return b"!" + body[1:]

    config = {"retries": {"total_max_attempts": 1}, **({"s3": {"payload_signing_enabled": True}} if signs_body else {})}
    with proxy(minio, lambda request: None, damaged) as host:
        s3 = bucket.storage(endpoint=f"http://{host}", aws_config=config)["s3"]
        with pytest.raises(Failure, match=r"BadDigest|SHA256Mismatch"):
            Bucket(parse_settings(s3, {}, None), "").write("blobs/sha256/00", [bytes(size)], size)
    assert bucket.keys() == []
    assert "content-md5" in headers[0]["Authorization"]
    assert (headers[0]["X-Amz-Content-SHA256"] != "UNSIGNED-PAYLOAD") == signs_body
