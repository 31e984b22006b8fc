"""The modules through ansible-playbook, the plugins as machine-controller runs them, and Ignition's validator."""

import gzip
import json
import subprocess
import sys

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._userdata import plugin_files

from tests import lab
from tests.leaks import assert_hidden
from tests.userdata_samples import TOKEN, files_in, request, text_of, variants

NAMES = ("amzn2", "centos", "flatcar", "rhel", "rockylinux", "ubuntu")
WORKERS = {"kube_network": "none", "kube_domain": "{{ site }}.example", "site": "east", "pki_cfssl_token": "hunter2"}
WORKERS["kube_node_name"] = "{{ inventory_hostname }}"


def play(folder, tasks, *arguments):
    (folder / "hosts.json").write_text(json.dumps({"kube_node": {"vars": WORKERS}}))
    (folder / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    command = ["ansible-playbook", "-i", folder / "hosts.json", folder / "play.yml", *arguments]
    return subprocess.run(command, input="", capture_output=True, text=True, check=False).stdout


def install(folder, *arguments):
    task = {
        "import_role": {"name": "boatyard.kube.userdata_plugins"},
        "vars": {"userdata_plugins_dir": f"{folder}/bin"},
    }
    return play(folder, [task], *arguments)


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    assert ("changed=1" in install(folder, "--check"), (folder / "bin").exists()) == (True, False)
    assert "changed=1" in install(folder)
    return folder / "bin"


def call(plugins, name, asked, *arguments):
    """Runs a plugin with a Python that has only its standard library."""
    environment = {} if asked is None else {"MACHINE_CONTROLLER_USER_DATA_REQUEST": asked}
    command = [sys.executable, "-IS", "-Werror", plugins / f"machine-controller-userdata-{name}", *arguments]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert done.stderr == b""
    return json.loads(done.stdout), done.returncode


@pytest.mark.parametrize("name", NAMES)
def test_a_plugin_answers_as_the_module_would(plugins, name):
    wanted = text_of(os=name, variables={"kube_network": "none", "kube_domain": "east.example"})
    assert call(plugins, name, json.dumps(request()), "-debug") == ({"UserData": wanted, "Err": ""}, 0)
    program = plugins / f"machine-controller-userdata-{name}"
    assert (program.stat().st_mode & 0o777, b"hunter2" in program.read_bytes()) == (0o755, False)


def test_a_plugins_failures_are_in_its_reply(plugins):
    assert call(plugins, "rhel", None) == ({"Err": "MACHINE_CONTROLLER_USER_DATA_REQUEST is not set"}, 0)
    for asked, cause, code in (("{", "not JSON", 1), (json.dumps(request(DNSIPs=["a"])), "DNSIPs", 0)):
        reply, status = call(plugins, "rhel", asked)
        assert (reply["UserData"], cause in reply["Err"], status) == ("", True, code)


def test_a_rerun_changes_only_a_damaged_plugin(plugins):
    assert "changed=0" in install(plugins.parent)
    (plugins / "machine-controller-userdata-rhel").write_text("damaged")
    assert "changed=1" in install(plugins.parent)
    assert call(plugins, "rhel", json.dumps(request()))[0]["Err"] == ""


def test_the_module_masks_nothing_and_writes_once(tmp_path):
    (tmp_path / "request.json").write_text(json.dumps(request(CloudConfig="kubelet {{ 1 + 1 }}")))
    options = {"request": f"{{{{ lookup('file', '{tmp_path}/request.json') }}}}", "groups": "kube_node"}
    packed = {"boatyard.kube.userdata": {**options, "gzip": "true", "dest": f"{tmp_path}/gz"}, "no_log": True}
    tasks = [
        {"boatyard.kube.userdata": options, "register": "out", "no_log": True},
        {"copy": {"content": "{{ out.userdata }}", "dest": f"{tmp_path}/out"}, "no_log": True},
        packed,
        packed,
        {"boatyard.kube.userdata": {**options, "dns_ips": "a"}},
    ]
    output = play(tmp_path, tasks, "-vvv")
    assert ("changed=2" in output, "dns_ips: 'a' is not" in output) == (True, True)
    assert_hidden(output, TOKEN)
    text = (tmp_path / "out").read_text()
    assert gzip.decompress((tmp_path / "gz").read_bytes()).decode() == text
    assert files_in(text)["/etc/kubernetes/cloud-config"][0] == "kubelet {{ 1 + 1 }}"
    assert "east.example" in text


def test_ignition_accepts_every_variant():
    configs = [text for name, text in variants().items() if name.startswith("flatcar")]
    wrong = configs[0].replace('"path":"/', '"path":"', 1)
    verdicts = [
        subprocess.run([lab.tool("ignition-validate"), "-"], input=text, capture_output=True, text=True, check=False)
        for text in [*configs, text_of(os="flatcar", gzip=True), wrong]
    ]
    assert [(done.returncode, done.stdout + done.stderr) for done in verdicts[:-1]] == [(0, "")] * 5
    assert verdicts[-1].returncode == 1


@pytest.mark.parametrize(
    "secret", [{"kube_http_proxy": "u:p@proxy:3128"}, {"containerd_extra_config": {"a": {"auth": "p"}}}]
)
def test_a_plugin_with_a_secret_is_for_its_owner_alone(tmp_path, secret):
    plugin_files.install(str(tmp_path), secret, "", Changes(check_mode=False))
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o700}
