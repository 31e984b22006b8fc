"""The playbook runs the roles, and bootstrap runs their steps itself, so the two must agree."""

from tests.collection import steps_in

# bootstrap runs these earlier, together with other calls of the primary, or with the other timer.
MOVED = ("renewal_rights", "first_encapsulation", "network_rights", "etcd_snapshots", "renewal")


def test_upgrade_runs_the_steps_of_bootstrap_in_their_order():
    upgrade, bootstrap = (list(dict.fromkeys(steps_in(f"playbooks/{name}.yml"))) for name in ("upgrade", "bootstrap"))
    assert sorted(upgrade) == sorted(bootstrap)
    assert [step for step in upgrade if step not in MOVED] == [step for step in bootstrap if step not in MOVED]
