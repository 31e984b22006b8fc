"""More runtime handlers, and crictl."""

import subprocess
from dataclasses import replace

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import containerd
from ansible_collections.boatyard.kube.plugins.module_utils._host import packages
from ansible_collections.boatyard.kube.plugins.module_utils._host.program_check import ProgramCheck, check_programs

from tests.userdata_samples import PROVIDER, SCRIPT, files_in, text_of

CRUN = {"containerd_runtimes": {"crun": {"package": "crun"}}}
CRICTL = "github.com/kubernetes-sigs/cri-tools/releases/download/v1.36.0/crictl-v1.36.0-linux-amd64.tar.gz"


def test_two_lines_give_the_package_and_the_nodes_label(inventory):
    context = inventory.add("cp", CRUN)
    assert "crun" in plan.setup(context).packages
    assert context.member.node.labels["runtime.boatyard.kube/crun"] == "true"
    assert inventory.add("node").member.node.labels == {}


@pytest.mark.parametrize(
    ("runtime", "programs"),
    [
        (None, ["mine"]),
        ({"binary": "/opt/my crun"}, ["/opt/my crun"]),
        ({"binary": "runc", "options": {"NoPivotRoot": True}}, []),
        ({"options": {"BinaryName": "/opt/youki"}}, ["/opt/youki"]),
        ({"type": "io.containerd.runsc.v1"}, ["containerd-shim-runsc-v1"]),
        ({"type": "io.containerd.kata.v2", "shim": "/opt/kata/shim"}, ["/opt/kata/shim"]),
    ],
)
def test_the_programs_that_a_handler_needs(inventory, runtime, programs):
    context = inventory.add("cp", {"containerd_runtimes": {"mine": runtime}})
    assert [check.program for check in plan.preparation(context).program_checks] == programs


def test_the_extra_config_wins_and_its_own_handlers_are_not_checked(inventory):
    handlers = {"crun": {"options": {"BinaryName": "/opt/crun"}}, "old": {"runtime_type": "io.containerd.old.v1"}}
    extra = {"plugins": {"io.containerd.cri.v1.runtime": {"containerd": {"runtimes": handlers}}}}
    context = inventory.add("cp", {**CRUN, "containerd_extra_config": extra})
    assert [check.program for check in containerd.component(context).program_checks] == ["/opt/crun"]


@pytest.mark.parametrize(
    ("runtimes", "problem"),
    [
        ({"My_Runtime": {}}, "My_Runtime: is not a handler's name"),
        ({"runc": {"binary": "/usr/bin/crun"}}, "runc: is the default handler"),
        ({"crun": {"binry": "/x"}}, "crun: unknown key 'binry'"),
        ({"crun": {"binary": "bin/crun"}}, "crun: binary: 'bin/crun' is not an absolute path"),
        ({"crun": "/usr/bin/crun"}, "crun: expected a mapping"),
        ({"crun": {"options": {"Root": None}}}, "crun: options: TOML has no null"),
        ({"gvisor": {"type": "runsc"}}, "gvisor: type: 'runsc' is not a runtime type"),
        ({"gvisor": {"type": "io.containerd.runsc.v1", "binary": "/x"}}, "gvisor: binary has no effect"),
    ],
)
def test_bad_input_is_named(inventory, runtimes, problem):
    inventory.add("cp", {"containerd_runtimes": runtimes})
    [found] = inventory.host_states["cp"].problems
    assert found.startswith(f"containerd_runtimes: {problem}")


def test_a_missing_program_passes_only_while_its_package_is_still_to_come(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "missing", lambda _, names: [name for name in names if name != "installed"])
    program = tmp_path / "crun"
    program.write_text("")
    check = ProgramCheck(str(program), "containerd_runtimes: crun", ["crun"])
    check_programs([check], before_packages=True)
    for names, before_packages in ((["crun"], False), (["installed"], True), ([], True)):
        with pytest.raises(Failure, match=f"containerd_runtimes: crun needs the program {program}"):
            check_programs([replace(check, packages=names)], before_packages)
    program.chmod(0o755)
    check_programs([check, ProgramCheck("sh", "a name in the path")], before_packages=False)


def test_userdata_has_the_handler_its_package_and_its_label_and_fits_aws():
    variables = {**CRUN, "kube_metrics_address": "node"}
    text = text_of(os="rhel", variables=variables)
    files = files_in(text)
    assert 'BinaryName = "crun"' in files[containerd.CONFIG][0]
    assert "runtime.boatyard.kube/crun=true" in files["/etc/systemd/system/kubelet.service"][0]
    assert any("dnf -y install" in line and " crun " in line for line in files[SCRIPT][0].splitlines())
    assert len(text.encode()) < 16384
    usual = {"credential_providers": [PROVIDER], "http_proxy": "proxy.example.org", "labels": "pool=a"}
    assert len(text_of(os="rhel", variables=variables, **usual).encode()) < 16384
    with pytest.raises(InvalidInput, match="Flatcar has no packages"):
        text_of(os="flatcar", variables=CRUN)


@pytest.mark.parametrize(("binary", "code"), [("/bin/sh", 0), ("/nonexistent/it's $(id)", 1)])
def test_a_first_boot_stops_at_a_missing_program(binary, code):
    script = files_in(text_of(variables={"containerd_runtimes": {"mine": {"binary": binary}}}))[SCRIPT][0]
    lines = [line for line in script.splitlines() if line.startswith(("fail()", "type -P"))]
    done = subprocess.run(["bash", "-c", "\n".join(lines)], capture_output=True, text=True)
    assert (done.returncode, binary in done.stderr) == (code, bool(code))


def crictl_of(context):
    return [
        (item.source, item.optional)
        for item in plan.preparation(context).downloads.artifacts
        if "crictl" in item.source
    ]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [(CRICTL, True)]),
        ({"containerd_crictl": True}, [(CRICTL, False)]),
        ({"containerd_crictl_version": "1.35.0"}, [(CRICTL.replace("1.36", "1.35"), False)]),
        ({"containerd_crictl": False}, []),
    ],
)
def test_crictl_is_optional_unless_it_is_asked_for(inventory, variables, expected):
    context = inventory.add("cp", variables)
    assert crictl_of(context) == expected
    configs = [yaml.safe_load(file.content) for file in plan.preparation(context).command_files]
    assert configs == [{"runtime-endpoint": "unix:///run/containerd/containerd.sock"}] * len(expected)


def test_crictl_comes_from_a_folder_only_if_it_is_there(inventory, tmp_path):
    context = inventory.add("cp", {"kube_artifact_dir": str(tmp_path)})
    assert crictl_of(context) == []
    (tmp_path / CRICTL).parent.mkdir(parents=True)
    (tmp_path / CRICTL).touch()
    assert crictl_of(context) == [(CRICTL, False)]


@pytest.mark.parametrize("asked", [None, True])
def test_userdata_has_crictl_only_on_request(asked):
    files = files_in(text_of(variables={"containerd_crictl": asked}))
    assert ("/etc/crictl.yaml" in files, "cri-tools" in files[SCRIPT][0]) == (bool(asked),) * 2
