"""What is refused. tests/integration/network sends packets through each topology."""

import pytest

from tests import lab
from tests.lab import topologies


@pytest.mark.parametrize(
    ("name", "topology", "cause"), [("cp1", "ring", "use one of flat"), ("node27", "router", "room")]
)
def test_a_topology_that_cannot_be_wired_is_refused(name: str, topology: str, cause: str) -> None:
    with pytest.raises(lab.LabError, match=cause):
        topologies.wiring(lab.host(name), topology)
