"""Sizes, encodings and modes, and that text stays text."""

import base64
import gzip
import json
import random
import re
import subprocess

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._host import units
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.plugin import answer
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import toml_reader
from tests.userdata_samples import PROVIDER, SCRIPT, SYSTEMS, TOKEN, files_in, request, text_of, variants

_PIECES = [
    *"'\"\\\n\r\t #:%`&|$",
    "$(id)",
    "${x}",
    "{{ x }}",
    "%n",
    "\n- a: b",
    "@@link@@",
    "\x85",
    "\u2028",
    "\U0001f600",
]
AWKWARD = st.lists(st.sampled_from(_PIECES) | st.characters(min_codepoint=1, codec="utf-8"), max_size=12).map("".join)


@pytest.mark.parametrize("system", SYSTEMS)
def test_typical_output_fits_aws(system):
    text = text_of(os=system, credential_providers=[PROVIDER], http_proxy="proxy.example.org", labels="pool=a")
    assert len(text.encode()) < 16384
    assert len(gzip.compress(text.encode())) < 8192


@pytest.mark.parametrize("system", ["rhel", "flatcar"])
def test_a_node_beside_cilium_gets_no_route_controller_and_no_helm(system):
    text = text_of(request(CloudProviderName="aws"), os=system, variables={"kube_network": "cilium"})
    script = files_in(text)[SCRIPT][0]
    assert [word in script for word in ("kubelet", "boatyard-routes", "helm")] == [True, False, False]
    assert ("8472" in script) == (system == "rhel")


def test_only_the_planners_json_loses_its_indentation():
    own = '{\n  "region": "a"\n}\n'
    files = files_in(text_of(request(CloudProviderName="aws", CloudConfig=own)))
    assert files["/etc/kubernetes/cloud-config"][0] == own
    for path in ("/etc/kubernetes/kubelet.yaml", "/etc/kubernetes/routes.json"):
        assert json.loads(files[path][0])
        assert files[path][0].count("\n") == 1


def test_encodings():
    plain = text_of()
    assert base64.b64decode(text_of(base64=True)).decode() == plain
    assert gzip.decompress(base64.b64decode(text_of(gzip=True))).decode() == plain
    assert text_of(gzip=True, base64=True) == text_of(gzip=True)
    assert files_in(text_of(os="flatcar", gzip=True)) == files_in(text_of(os="flatcar"))


def test_the_providers_limit_counts_what_is_sent():
    long = request(
        CloudProviderName="aws", CloudConfig="a", provider={"sshPublicKeys": [f"k{n} {'A' * 400}" for n in range(20)]}
    )
    with pytest.raises(InvalidInput, match=r"has 2\d{4} bytes, and aws allows 16384; set gzip"):
        text_of(long)
    assert gzip.decompress(base64.b64decode(text_of(long, gzip=True))).decode() == text_of(long, max_bytes=0)
    for system in ("ubuntu", "flatcar"):
        assert SCRIPT in files_in(answer(system, {}, json.dumps(long))[0]["UserData"])
    noise = request(CloudProviderName="aws", CloudConfig=random.Random(1).randbytes(16000).hex())
    assert "aws allows 16384" in answer("ubuntu", {}, json.dumps(noise))[0]["Err"]


def test_secrets_are_in_files_for_root_alone():
    secrets = request(
        CloudConfig="hunter1",
        HTTPProxy="http://u:hunter2@proxy.example.org",
        ContainerRuntime={"RegistryCredentials": {"example.org": {"username": "u", "password": "hunter3"}}},
    )
    provider = {**PROVIDER, "env": {"KEY": "hunter4"}, "url": "https://u:hunter5@example.org/a"}
    files = files_in(text_of(secrets, credential_providers=[provider])).values()
    for secret in (TOKEN, *(f"hunter{number}" for number in range(1, 6))):
        assert {mode & 0o077 for content, mode in files if secret in content} == {0}


def test_every_variant_is_bash_and_fills_every_placeholder():
    for text in set(variants().values()):
        files = files_in(text)
        script = files.pop(SCRIPT)[0]
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        for path, (content, _) in files.items():
            for placeholder in re.findall(r"@@[\w:]+@@", content):
                assert f"s|{placeholder}|" in script
                assert re.search(f"^fill .*{re.escape(path)}", script, re.M)


def in_shell(code):
    return subprocess.run(["bash"], input=code.encode(), capture_output=True, check=True).stdout.decode()


@settings(max_examples=60)
@given(AWKWARD, st.sampled_from(["ubuntu", "flatcar"]))
def test_awkward_strings_come_back_unchanged(middle, system):
    value, word = f"<{middle}>", "".join(f"a{middle}a".split()).replace(",", "")
    asked = request(
        MachineSpec={"providerID": value},
        provider={"sshPublicKeys": [value]},
        CloudConfig=f"{middle}x{middle}",
        HTTPProxy="proxy.example.org",
        NoProxy=word,
        ContainerRuntime={"RegistryCredentials": {"example.org": {"username": "u", "password": value}}},
        Kubeconfig={"users": {"c": {"token": value}}},
    )
    provider = {**PROVIDER, "args": [value], "url": f"https://example.org/{word}"}
    variables = {"kubelet_extra_args": {"provider-id": value}}
    text = text_of(asked, os=system, credential_providers=[provider], variables=variables)
    document, files = yaml.safe_load(text), {path: content for path, (content, _) in files_in(text).items()}
    assert text.isascii()
    keys = (
        json.loads(text)["passwd"]["users"][0]["sshAuthorizedKeys"]
        if system == "flatcar"
        else document["ssh_authorized_keys"]
    )
    assert keys == [value]
    assert files["/etc/kubernetes/cloud-config"] == f"{middle}x{middle}"
    assert yaml.safe_load(files["/etc/kubernetes/kubelet.yaml"])["providerID"] == value
    assert yaml.safe_load(files["/etc/kubernetes/bootstrap-kubelet.conf"])["users"][0]["user"]["token"] == value
    assert json.loads(files["/etc/kubernetes/credential-providers.json"])["providers"][0]["args"] == [value]
    plugins = toml_reader.loads(files["/etc/containerd/config.toml"])["plugins"]
    registry = plugins["io.containerd.cri.v1.images"]["registry"]
    assert registry["configs"]["example.org"]["auth"]["password"] == value
    assert units.quote(f"--provider-id={value}").replace("$", "$$") in files["/etc/systemd/system/kubelet.service"]
    assert in_shell(files["/etc/containerd/proxy.env"] + 'printf %s "${no_proxy##*,}"') == word
    download = re.search(r"^download '?https.*", files[SCRIPT], re.M)[0]
    assert in_shell(f'download() {{ printf %s "$1"; }}; install() {{ :; }}\n{download}') == provider["url"]
    assert not any(placeholder in value for placeholder in re.findall(r"s\|(@+[\w:]+@+)\|", files[SCRIPT]))
