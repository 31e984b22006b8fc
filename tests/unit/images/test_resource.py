from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.custom_resource.objects import Finished, expired
from ansible_collections.boatyard.kube.plugins.module_utils._images.custom_resource.spec import options_from
from ansible_collections.boatyard.kube.plugins.module_utils._images.custom_resource.tenancy import read_tenancy
from hypothesis import given
from hypothesis import strategies as st

TEXT = """
kind: Namespace
---
kind: ClusterImageExport
metadata: {namespace: shop}
spec:
  name: nightly
  createdAt: 2026-03-01T02:00:00Z
  basePath: /images
  imagePullSecrets: [{name: hub}, {}]
  retention: {}
  storage: {target: s3, s3: {bucket: b, region: r, secretName: keys, roleARN: role}}
"""
ROLE = "arn:aws:iam::123456789012:role/backup"
TENANCY = read_tenancy(
    [
        {"base_path": "/srv/{namespace}"},
        {"base_path": "t/{namespace}", "bucket": "b", "role_arns": [ROLE]},
        {"base_path": "/", "bucket": "ours", "use_role": True, "tenants": ["platform"]},
    ],
    {"platform": "*", "shop": "shop-test, shop-dev"},
)
KEYS = {"access_key": "a", "secret_key": "s"}
NOW = datetime(2026, 3, 1, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("---\n", "\ufeff---\n")],
    ids=["plain", "windows", "joined"],
)
def test_a_definition_gets_its_defaults_and_its_namespaces_secrets(text):
    assert options_from(text) == {
        "name": "nightly",
        "created_at": "2026-03-01T02:00:00Z",
        "base_path": "/images",
        "image_pull_secrets": ["shop/hub"],
        "max_concurrent_jobs": 5,
        "retention": {"max_successful": 3, "max_failed": 1},
        "storage": {
            "target": "S3",
            "s3": {"bucket": "b", "region": "r", "secret_name": "shop/keys", "role_arn": "role"},
        },
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("retention: {}", "retension: {}", "unknown field 'retension'; did you mean retention"),
        ("retention: {}", "maxConcurrentJobs: 101", "spec.maxConcurrentJobs: 101 is not a whole number from 1 to 100"),
        ("retention: {}", "ttlDaysAfterFinished: 0", "spec.ttlDaysAfterFinished"),
        ("/images", "/" + "x" * 255, "from 1 to 255 characters"),
        ("region: r, ", "", "spec.storage.s3.region is required"),
        ("name: hub", "name: kube-system/hub", "not the name of a Secret in the object's own namespace"),
        ("secretName: keys", "secretName: 'a,kube-system/keys'", "own namespace"),
        ("kind: Namespace", "kind: ClusterImageExport", "holds 2 objects"),
        ("spec:", "spec: [", "neither YAML nor JSON, at line 8"),
        ("name: nightly", "name: 1.30", "spec.name: is not text; quote it"),
    ],
)
def test_a_bad_definition_names_its_field(old, new, message):
    with pytest.raises(InvalidInput, match=message):
        options_from(TEXT.replace(old, new))


def confine(namespace, base_path, **s3):
    storage = {"target": "S3", "s3": s3} if s3 else {"target": "FILE"}
    return TENANCY.confine_store(namespace, {"base_path": base_path, "storage": storage})["base_path"]


def test_what_tenants_may_use():
    assert confine("shop", "srv//shop/a/") == "/srv/shop/a"
    assert confine("shop", "/t/shop", bucket="b", **KEYS) == "/t/shop"
    assert confine("shop", "/t/shop", bucket="b", role_arn=ROLE, use_role=True) == "/t/shop"
    assert confine("platform", "/x", bucket="ours", use_role=True) == "/x"


@pytest.mark.parametrize(
    ("base_path", "s3"),
    [
        ("/srv/shop2", {}),
        ("/srv/shop/../bank", {}),
        ("~/srv/shop", {}),
        ("/srv/shop/blobs/sha256", {}),
        ("/x", {"bucket": "ours", "use_role": True}),
        ("/t/shop", {"bucket": "b", "endpoint": "https://elsewhere.example", **KEYS}),
        ("/t/shop", {"bucket": "b"}),
        ("/t/shop", {"bucket": "b", "access_key": " ", "secret_key": " "}),
        ("/t/shop", {"bucket": "b", "use_role": True, **KEYS}),
        ("/t/shop", {"bucket": "b", "role_arn": ROLE + "-admin"}),
    ],
)
def test_what_tenants_may_not_use(base_path, s3):
    with pytest.raises(InvalidInput):
        confine("shop", base_path, **s3)


def test_the_namespaces_that_a_tenant_reads():
    assert TENANCY.confine_namespaces("bank", []) == TENANCY.confine_namespaces("bank", [" "]) == ["bank"]
    assert TENANCY.confine_namespaces("shop", []) == ["shop", "shop-test", "shop-dev"]
    assert TENANCY.confine_namespaces("platform", []) == []
    with pytest.raises(InvalidInput, match="does not let shop read shop,bank"):
        TENANCY.confine_namespaces("shop", ["shop,bank"])


LIMIT = st.none() | st.integers(0, 3)
HISTORIES = st.lists(st.tuples(st.sampled_from("ab"), st.booleans(), LIMIT, LIMIT), max_size=8).map(
    lambda rows: [
        Finished(str(age), name, good, NOW - timedelta(days=age), "", keep, ttl)
        for age, (name, good, keep, ttl) in enumerate(rows)
    ]
)


@given(HISTORIES)
def test_expiry_spares_the_newest_good_and_those_without_limits_and_is_idempotent(history):
    gone = expired(reversed(history), NOW, remove_newest=False)
    newest_good = {item.name: item.uid for item in reversed(history) if item.good}
    unlimited = [item.uid for item in history if item.keep is None and item.ttl_days is None]
    assert gone.keys().isdisjoint([*newest_good.values(), *unlimited])
    assert expired([item for item in history if item.uid not in gone], NOW, remove_newest=False) == {}
    overdue = {item.uid for item in history if item.ttl_days is not None and int(item.uid) >= item.ttl_days}
    assert overdue <= expired(history, NOW, remove_newest=True).keys()
