"""The example for molecule in docs/testing.md."""

import pytest

from . import molecule

pytestmark = pytest.mark.extended


def test_molecule_converges_a_role_and_finds_it_idempotent():
    assert "verify" in molecule.run_scenario("containerd")
