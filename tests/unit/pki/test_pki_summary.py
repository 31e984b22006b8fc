"""What the playbook certificates says before its tables."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._pki import summary


def entry(name, days=300, **more):
    place = {"path": f"/etc/kubernetes/{name}", "field": "", "index": 0, "damaged": False, "authority": False}
    end = {"days_left": days, "not_after": f"{2500 + days}-01-01T00:00:00Z", "last_third": days < 120}
    return {**place, **end, "fingerprint": name, **more}


def host(*entries, builder="boatyard", renewed=()):
    return {"builder": builder, "certificates": entries, "renewed": dict.fromkeys(renewed, "it is due")}


def test_copies_count_once_and_the_kubelets_own_is_not_due():
    ca = entry("ca.crt", 3000, authority=True)
    copy = entry("admin.conf", 200, field="client", fingerprint="admin.crt")
    own = entry("own", 90, path="/var/lib/kubelet/pki/kubelet-client-current.pem")
    reports = {"cp1": host(ca, copy, entry("admin.crt", 200)), "node1": host(ca, own, renewed=["a", "b"])}
    assert summary.lines(reports, [], renews=True, check_mode=False) == [
        "3 certificates on 2 hosts: 0 expired, 0 due for renewal, 0 damaged.",
        "This run renewed 2 files.",
        "The first to expire is /var/lib/kubelet/pki/kubelet-client-current.pem on node1, on 2590-01-01 (in 90 days).",
        "There is nothing to do.",
    ]


@pytest.mark.parametrize(
    ("renews", "check_mode", "advice"),
    [(False, False, "To renew those on cp1,"), (True, True, "To renew those"), (True, False, "This run did not renew")],
)
def test_what_is_left_has_advice(renews, check_mode, advice):
    damaged = {"path": "/etc/kubernetes/c.crt", "field": "", "index": 0, "damaged": True}
    lines = summary.lines({"cp1": host(entry("a.crt", 9), entry("b.crt", -1), damaged)}, [], renews, check_mode)
    assert lines[0] == "3 certificates on 1 host: 1 expired, 1 due for renewal, 1 damaged."
    assert lines[1] == "The first to expire is b.crt on cp1, on 2499-01-01 (it has expired)."
    assert [line[: len(advice)] for line in lines[2:]] == [advice]


def test_a_ca_another_tools_host_and_an_unread_one_each_have_their_own_advice():
    reports = {"cp1": host(entry("ca.crt", 9, authority=True)), "other": host(entry("a.crt", 9), builder="nobody")}
    ca, other, unread = summary.lines(reports, ["node1"], renews=True, check_mode=False)[2:]
    assert "boatyard.kube.rotate_ca" in ca
    assert "other with the tool that made them" in other
    assert unread.startswith("node1 could not be read")
