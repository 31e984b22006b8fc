import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet import mounts, unit
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.unit import Kubelet

KUBEADM = """# /usr/lib/systemd/system/kubelet.service
[Service]
ExecStart=/usr/bin/kubelet

# /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf
[Service]
ExecStart=
ExecStart=/usr/bin/kubelet \\
# a comment in the middle
    $KUBELET_ARGS
"""


def test_another_installers_command_is_restated_once_however_often_it_is_extended():
    command = unit.own_command(KUBEADM)
    assert command == "/usr/bin/kubelet $KUBELET_ARGS"
    (drop_in,) = unit.drop_in("auth", Kubelet(True, command=command), ["--a=1", "--b=x y%"]).files
    assert drop_in.content.splitlines()[2:] == [
        'Environment="BOATYARD_AUTH_ARGS=--a=1 \\"--b=x y%%\\""',
        "ExecStart=",
        f"ExecStart={command} $BOATYARD_PROVIDER_ARGS $BOATYARD_AUTH_ARGS",
    ]
    assert unit.own_command(f"{KUBEADM}\n# {drop_in.path}\n{drop_in.content}") == command


def test_a_kubelet_inside_a_shell_command_is_refused():
    with pytest.raises(Failure, match="through another program"):
        unit.drop_in("auth", Kubelet(True, command="/bin/sh -c 'exec kubelet'"), ["--a=1"])


def test_a_flag_in_either_form():
    kubelet = Kubelet(True, ["--config", "/a", "--b=1", "--b=2", "--on", "--last"])
    assert [kubelet.flag(name) for name in ("config", "b", "on", "last", "absent")] == ["/a", "2", "true", "true", ""]


def test_a_mounts_unit_has_the_name_that_systemd_escape_gives():
    assert mounts.unit_name("/.var/lib-x/ü y") == r"\x2evar-lib\x2dx-\xc3\xbc\x20y.mount"


@pytest.mark.parametrize(
    ("config", "where"),
    [
        ("\ufeffhealthzPort: 10999\r\nhealthzBindAddress: '127.0.0.2'\r\n", "127.0.0.2:10999"),
        ('{"healthzBindAddress":"::","healthzPort":10999}', "[::1]:10999"),
        ("# healthzPort: 1\nhealthzPort: null\nhealthzBindAddress:\nkind: a\n", "127.0.0.1:10248"),
    ],
)
def test_health_is_asked_where_anyones_config_says(config, where):
    assert unit.drop_in("auth", Kubelet(config=config), []).health.url == f"http://{where}/healthz"
