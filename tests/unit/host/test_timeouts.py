"""One factor stretches the waits, and each says when its time has run out."""

import time
from contextlib import ExitStack

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._addons.charts.helm import Helm
from ansible_collections.boatyard.kube.plugins.module_utils._base import timeouts
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._host import commands, health, systemd
from ansible_collections.boatyard.kube.plugins.module_utils._host.waiting import wait_until
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Access


@pytest.mark.parametrize("value", ["0", "0.5", "-2", "101", "nan", "inf", "1e1", "2x", "٢", True, [2]])
def test_a_bad_factor_is_refused(monkeypatch, value):
    monkeypatch.setenv(timeouts.ENVIRONMENT, str(value))
    with pytest.raises(InvalidInput, match=r"kube_timeout_factor: .* is not a number from 1 to 100"):
        timeouts.stretched(1)


def after(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def test_a_poll(monkeypatch):
    with pytest.raises(timeouts.TimedOut, match=r"time ran out after 0 s .*kube_timeout_factor.*: not yet"):
        wait_until(lambda: ["not yet"], 0.1)
    monkeypatch.setenv(timeouts.ENVIRONMENT, "99.5")
    is_done = after(0.5)
    wait_until(lambda: [] if is_done() else ["not yet"], 0.1)


def test_a_command(monkeypatch):
    with pytest.raises(timeouts.TimedOut, match="sleep 60 failed: time ran out"):
        commands.run("sleep", "60", timeout=0.1)
    monkeypatch.setenv(timeouts.ENVIRONMENT, "100")
    assert commands.attempt("sleep", "0.3", timeout=0.1).returncode == 0


@pytest.mark.parametrize(("factor", "seconds", "outcome"), [("", 60, "UNHEALTHY"), ("100", 0.5, "HEALTHY")])
def test_a_health_check(monkeypatch, factor, seconds, outcome):
    is_up = after(seconds)
    monkeypatch.setenv(timeouts.ENVIRONMENT, factor)
    monkeypatch.setattr(systemd, "status", lambda _: systemd.Status(True, True, "1", ""))
    monkeypatch.setattr(health, "is_healthy", lambda _: is_up())
    assert health.watch("app.service", health.Health(timeout=0.1)).name == outcome


def test_a_run_of_helm(monkeypatch):
    with ExitStack() as stack:
        helm = Helm("sleep", Access("https://127.0.0.1:1", "", "", ""), {}, stack)
        with pytest.raises(timeouts.TimedOut, match=r"time ran out after 0 s .*kube_timeout_factor"):
            helm.run("60", seconds=0.1, secrets=[])
        monkeypatch.setenv(timeouts.ENVIRONMENT, "100")
        assert helm.run("0.3", seconds=0.1, secrets=[]) == ""
