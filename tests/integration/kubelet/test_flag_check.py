"""The flag check asks the real binaries whether they accept their flags and feature gates."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.programs import flag_check
from ansible_collections.boatyard.kube.plugins.module_utils._host.flag_check import objections

from tests.lab import binaries, releases

PROGRAMS = {
    "kubelet": "kubelet",
    "proxy": "kube-proxy",
    "apiserver": "kube-apiserver",
    "controller_manager": "kube-controller-manager",
    "scheduler": "kube-scheduler",
}


@pytest.mark.parametrize("version", ["1.31.4", "1.34.3"])
@pytest.mark.parametrize("role", PROGRAMS)
def test_all_objections_come_at_once_with_the_nearest_name(role, version):
    program = str(binaries.fetch(releases.kubernetes(version)) / "bin" / PROGRAMS[role])
    assert objections(flag_check(role, program, ["--v=2", "--feature-gates=ImageVolume=true"])) == []
    bad = ["--vmodul=a=1", "--v=loud", "--feature-gates=ImageVolume=true,ImageVolumes=true"]
    unknown, value, gate = objections(flag_check(role, program, bad))
    assert unknown.endswith("unknown flag: --vmodul; did you mean --vmodule?")
    assert 'invalid argument "loud"' in value
    assert gate.endswith("unrecognized feature gate: ImageVolumes; did you mean ImageVolume?")
