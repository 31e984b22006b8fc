"""The roles kubelet_auth and certificates with the strings of a survey, as far as they run in a scratch folder."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._pki import x509

ROLES = Path(__file__).resolve().parents[3] / "roles"


@pytest.mark.parametrize(
    ("role", "given", "name", "meant"),
    [
        ("kubelet_auth", {"kubelet_auth_enabled": ""}, "on", True),
        ("kubelet_auth", {"kubelet_auth_enabled": " Yes"}, "on", True),
        ("kubelet_auth", {"kubelet_auth_enabled": "false"}, "on", False),
        ("kubelet_auth", {"kubelet_auth_enabled": False}, "on", False),
        ("kubelet_auth", {"kubelet_auth_enabled": None}, "on", False),
        ("kubelet_auth", {"kubelet_auth_virtual_directory": ""}, "directory", "/etc/virtual-kubelet/edge"),
        ("kubelet_auth", {"kubelet_auth_virtual_ca_directory": ""}, "ca_directory", "/etc/kubernetes/pki"),
        ("kubelet_auth", {"kubelet_auth_virtual_sans": ""}, "sans", ["192.0.2.1"]),
        ("kubelet_auth", {"kubelet_auth_virtual_sans": []}, "sans", []),
        ("certificates", {"certificates_renew": ""}, "renew", "due"),
        ("certificates", {"certificates_renew": False}, "renew", "false"),
        ("certificates", {"certificates_renew": "None "}, "renew", "none"),
    ],
)
def test_what_a_role_makes_of_an_answer(role, given, name, meant, tmp_path):
    (tmp_path / "hosts").write_text("node ansible_host=192.0.2.1\n")
    sources = [f"--extra-vars=@{ROLES}/{role}/{part}/main.yml" for part in ("defaults", "vars")]
    answers = json.dumps({"kubelet_auth_virtual_name": "edge", **given})
    task = ["-m", "debug", "-a", f"var=__{role}_{name}", "-e", answers]

    command = ["ansible", "node", "-i", tmp_path / "hosts", *sources, *task]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=True)

    assert json.loads(done.stdout.partition("=>")[2])[f"__{role}_{name}"] == meant


def test_an_empty_api_host_is_the_first_control_plane(tmp_path):
    (tmp_path / "hosts").write_text("[kube_control_plane]\ncp1\n")
    sources = [f"--extra-vars=@{ROLES}/kubelet_auth/{part}/main.yml" for part in ("defaults", "vars")]
    task = ["-m", "debug", "-a", "var=__kubelet_auth_api_host", "-e", "kubelet_auth_api_host="]

    command = ["ansible", "cp1", "-i", tmp_path / "hosts", *sources, *task]
    done = subprocess.run(command, input="", capture_output=True, text=True)

    assert '"__kubelet_auth_api_host": "cp1"' in done.stdout, done.stderr


def test_a_surveys_strings_give_a_virtual_kubelet_its_identity(tmp_path):
    key = x509.new_key("ecdsa-p256")
    authority = x509.new_authority("cluster", x509.load_key(key), 3650)
    for name, text in {"ca.key": key, "ca.crt": authority}.items():
        (tmp_path / name).write_text("\ufeff" + text, newline="\r\n")
    answers = {
        "api_host": "",
        "virtual_name": "edge",
        "virtual_sans": "192.0.2.7, a.test\r\nb.test\r\n",
        "virtual_days": "",
        "virtual_owner": "",
        "virtual_server": "",
        "virtual_directory": f"{tmp_path}/edge",
        "virtual_ca_directory": f"{tmp_path}/",
    }
    variables = {f"kubelet_auth_{name}": value for name, value in answers.items()}
    # The rest of the role needs an API server and systemd.
    variables["__kubelet_auth_rights"] = {"server": "api.test"}
    role = {"name": "boatyard.kube.kubelet_auth", "tasks_from": "virtual"}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [{"import_role": role}]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))

    command = ["ansible-playbook", tmp_path / "play.yml", "-e", json.dumps(variables)]
    done = subprocess.run(command, input="", capture_output=True, text=True)

    assert done.returncode == 0, done.stdout
    served = x509.load_certificate((tmp_path / "edge/server.crt").read_text())
    start, end = x509.validity(served)
    assert (x509.sans(served), (end - start).days) == (["edge", "192.0.2.7", "a.test", "b.test"], 365)
    assert (tmp_path / "edge/ca.crt").read_text() == authority
    assert yaml.safe_load((tmp_path / "edge/kubeconfig").read_text())["clusters"][0]["cluster"]["server"] == (
        "https://api.test:6443"
    )
