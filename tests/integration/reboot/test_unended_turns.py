"""No host's turn begins after that of another was cut off, whatever Ansible makes of an unreachable host."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.plugin_utils import _run_state


def test_a_turn_that_did_not_end_stops_the_next_batch_and_the_tidying_up(tmp_path, monkeypatch):
    monkeypatch.setattr(_run_state, "run_folder", lambda: str(tmp_path))
    for host in ("a", "b", "a"):
        _run_state.begin_turn(host, ["a", "b"])
    _run_state.end_turn("a")
    with pytest.raises(Failure, match=r"stopped at b$"):
        _run_state.begin_turn("c", ["c"])
    with pytest.raises(Failure, match=r"stopped at b$"):
        _run_state.require_ended_turns()
    _run_state.end_turn("b")
    _run_state.require_ended_turns()
    _run_state.begin_turn("c", ["c"])
