"""etcd's quota: its variable, and what is made of a database's size."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._components import etcd
from ansible_collections.boatyard.kube.plugins.module_utils._etcd import contents, defragmentation, space
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.space import MIB, Usage
from hypothesis import given
from hypothesis import strategies as st


@st.composite
def usages(draw):
    quota = draw(st.integers(16, 8192)) * MIB
    size = quota * draw(st.integers(1, 120)) // 100
    return Usage(size, size * draw(st.integers(1, 100)) // 100, quota)


@given(usages())
def test_the_advice_for_a_large_database_ends_the_warning(usage):
    text = space.warning(usage)
    assert bool(text) == (usage.percent >= 70)
    if "free space" in text:
        assert (defragmentation.is_due(usage), space.warning(usage.defragmented)) == (True, "")
    elif text:
        assert f"etcd_quota to {usage.larger_quota} " in text
        assert space.warning(Usage(usage.size, usage.in_use, space.read_quota(usage.larger_quota))) == ""


@given(usages())
def test_a_defragmented_member_is_due_again_only_while_it_is_full(usage):
    assert defragmentation.is_due(usage.defragmented) == (not usage.defragmented.has_room)


def test_a_database_just_under_its_quota_has_no_room_and_one_without_a_quota_has():
    assert (Usage(2047 * MIB, 0, 2048 * MIB).has_room, Usage(2047 * MIB, 0, 0).has_room) == (False, True)


@pytest.mark.parametrize("written", [4294967296, "4294967296", " 4GiB\n", "4Gi", "4 gib", "4096MiB", "4.0GiB"])
def test_the_quota_becomes_a_flag(inventory, written):
    unit = etcd.component(inventory.add("cp", {"etcd_quota": written})).files[0]
    assert "--quota-backend-bytes=4294967296" in unit.content


def test_an_unset_quota_changes_no_unit(inventory):
    assert "quota" not in etcd.component(inventory.add("cp", {"etcd_quota": ""})).files[0].content


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"etcd_quota": 8}, "etcd_quota: 8 is 8 bytes"),
        ({"etcd_quota": "large"}, "etcd_quota: 'large' is not a size"),
        ({"etcd_quota": True}, "etcd_quota: True is not a size"),
        ({"etcd_quota": "4G", "etcd_extra_args": {"quota-backend-bytes": 1}}, "keep one of the two"),
    ],
)
def test_a_bad_quota_is_refused(inventory, variables, expected):
    inventory.add("cp", variables)
    with pytest.raises(InvalidInput, match=expected):
        inventory.check()


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("/registry/secrets/shop/till", ("secrets", "shop")),
        ("/registry/services/endpoints/shop/web", ("endpoints", "shop")),
        ("/registry/minions/node1.example.org", ("nodes", "")),
        ("/registry/example.org/reports/shop/a", ("reports.example.org", "shop")),
        ("/registry/example.org/policies/a", ("policies.example.org", "")),
        ("compact_rev_key", ("other keys", "")),
    ],
)
def test_a_key_is_named_as_kubectl_names_its_kind(key, expected):
    assert contents.place_of(key) == expected
