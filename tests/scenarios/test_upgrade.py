"""A cluster goes from Kubernetes 1.33 and containerd 1 to 1.34 and containerd 2 while its Service answers."""

from .playbooks import play
from .upgrading import (
    STATUS,
    UPGRADE,
    assert_one_snapshot_that_restores,
    assert_upgraded_with_no_failed_request,
    build_old_cluster,
    cordoned,
)


def test_the_service_answers_throughout():
    first_pollers = build_old_cluster()
    play(UPGRADE)
    assert_upgraded_with_no_failed_request(first_pollers)
    assert_one_snapshot_that_restores()
    assert cordoned() == []


def test_status_finds_no_problem_and_no_drift():
    report = play(STATUS, status_strict=True).output
    assert ("No problems." in report, "No drift" in report) == (True, True)
