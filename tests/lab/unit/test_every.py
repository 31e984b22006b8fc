"""The summary at the end of `make test`."""

import pytest

from tests.scenarios.every import shortened

TASKS = "ok: [cp1]\\n" * 500


@pytest.mark.parametrize(
    ("run", "kept"), [(f"{TASKS}[ERROR]: no quorum{TASKS}", "no quorum"), (f"{TASKS}RECAP", "RECAP")]
)
def test_a_long_assertion_keeps_its_claim_and_how_the_run_ended(run, kept):
    line = shortened(f"E   assert 'stranger' in '{run}'")
    assert line.startswith("E   assert 'stranger' in ")
    assert kept in line
    assert len(line) < 1000


def test_a_short_line_is_left_whole():
    assert shortened("E   assert 1 == 2") == "E   assert 1 == 2"
