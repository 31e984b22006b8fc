import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._images.cluster.api import Api, ApiError
from ansible_collections.boatyard.kube.plugins.module_utils._images.cluster.discovery import Filters
from ansible_collections.boatyard.kube.plugins.module_utils._images.cluster.workloads import KINDS, Use, uses_in
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.copier import Outcome
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.image_list import select
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.saved_images import collect_results
from ansible_collections.boatyard.kube.plugins.module_utils._oci.manifest import OCI_MANIFEST, Descriptor
from ansible_collections.boatyard.kube.plugins.module_utils._oci.reference import parse_reference
from ansible_collections.boatyard.kube.plugins.module_utils._store.record import Content, Workload
from hypothesis import given, settings
from hypothesis import strategies as st

A, B, C = (f"sha256:{digit * 64}" for digit in "abc")


def use(image, image_id="", name="pod", created_at="2026"):
    return Use(image, image_id, Workload("shop", "Pod", name), created_at, ())


@pytest.mark.parametrize(
    ("image_id", "digest", "config_digest", "also_in"),
    [
        ("", None, None, []),
        (f"docker.io/library/app@{A}", A, None, []),
        (f"docker-pullable://app@{A}", A, None, []),
        (f"b.io/other@{A}", A, None, ["b.io/other"]),
        (f"docker.io/library/import-2026-01-02@{A}", A, None, []),
        (A, None, A, []),
        (f"docker://{A}", None, A, []),
        ("a" * 64, None, A, []),
        ("unheard of", None, None, []),
    ],
)
def test_what_runtimes_report(image_id, digest, config_digest, also_in):
    (wanted,), _ = select([use("app:1", image_id)], [])
    assert (wanted.digest, wanted.config_digest) == (digest, config_digest)
    assert [reference.repository for reference in wanted.also_in] == also_in


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.permutations(
        [
            use("app:1", f"app@{B}", "old", "2025"),
            use("docker.io/library/app:1", f"app@{A}", "new", "2026"),
            use("app:1", name="pending", created_at="2027"),
            use(f"app:1@{C}", name="pinned", created_at="2028"),
        ]
    )
)
def test_a_tag_names_the_newest_digest_that_runs_in_any_order(uses):
    wanted, _ = select(uses, [parse_reference("app:1")])
    outcomes = [Outcome(w, Content(Descriptor(OCI_MANIFEST, w.digest or B, 1), {})) for w in wanted]
    images = collect_results(outcomes, [], lambda *_: True).images
    assert [(i.content.manifest.digest, i.holds_tag, [user.name for user in i.used_by]) for i in images] == [
        (A, True, ["new", "pending"]),
        (B, False, ["old"]),
        (C, False, ["pinned"]),
    ]


def test_statuses_join_by_name_and_a_failed_pull_has_no_digest_yet():
    pod = {
        "metadata": {
            "namespace": "shop",
            "ownerReferences": [{"kind": "ReplicaSet", "name": "web", "controller": True}],
        },
        "spec": {"containers": [{"name": "a", "image": "a:2"}, {"name": "b", "image": "b:1"}]},
        "status": {
            "containerStatuses": [
                {"name": "b", "imageID": B, "state": {"waiting": {"reason": "CrashLoopBackOff"}}},
                {"name": "a", "imageID": A, "state": {"waiting": {"reason": "ImagePullBackOff"}}},
            ]
        },
    }
    owner = Workload("shop", "ReplicaSet", "web")
    assert [found[:3] for found in uses_in(KINDS[0], pod)] == [("a:2", "", owner), ("b:1", B, owner)]


@pytest.mark.parametrize(
    ("filters", "image", "admitted"),
    [
        (Filters(), "app", True),
        (Filters(includes=("APP",)), "reg:5000/app:1", True),
        (Filters(includes=("stable",)), "app:stable", False),
        (Filters(includes=("sha256",)), f"app@{A}", False),
        (Filters(includes=("docker.io",)), "nginx", False),
        (Filters(includes=("app",), excludes=("debug",)), "app-debug", False),
    ],
)
def test_filters_see_the_name_as_written(filters, image, admitted):
    assert filters.admits_image(image) == admitted


class ExpiringApi(Api):
    def __init__(self, expiries):
        self.expiries = expiries

    def get(self, path):
        if path.endswith("continue="):
            return {"items": [1], "metadata": {"continue": "next"}}
        self.expiries -= 1
        if self.expiries >= 0:
            raise ApiError("expired", 410)
        return {"items": [2]}


def test_an_expired_listing_starts_over_but_not_for_ever():
    assert list(ExpiringApi(1).items("/pods")) == [1, 1, 2]
    with pytest.raises(ApiError, match="expired"):
        list(ExpiringApi(4).items("/pods"))
