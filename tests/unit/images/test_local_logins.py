import base64
import json

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.docker_config import read_docker_config
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.ecr import ecr_region
from ansible_collections.boatyard.kube.plugins.modules.image_export import ARGUMENT_SPEC
from ansible_collections.boatyard.kube.plugins.modules.internal import image_pack
from ansible_collections.boatyard.kube.plugins.plugin_utils._controller_credentials import with_controller_credentials

from tests.leaks import assert_hidden

INJECTED = {
    "K8S_AUTH_HOST": "https://api.invalid",
    "K8S_AUTH_API_KEY": "token",
    "AWS_ACCESS_KEY_ID": "id",
    "AWS_SECRET_ACCESS_KEY": "secret",
}


def test_the_table_of_ecr_hosts(shared_data):
    table = json.loads((shared_data / "ecr_hosts.json").read_text())
    for case in table["region_cases"]:
        assert (ecr_region(case["host"]) or "") == case["region"], case
    for case in table["host_cases"]:
        assert bool(ecr_region(case["host"])) == case["is_private_ecr"], case


@pytest.mark.parametrize(
    "source", ['{"auths": {"a": "hunter2"}}', '{"hunter2', {"credsStore": "../hunter2"}, "eyJhunter2", {"auths": [1]}]
)
def test_a_bad_docker_configuration_is_refused_and_not_quoted(source):
    with pytest.raises(InvalidInput) as refused:
        read_docker_config(source)
    assert_hidden(str(refused.value), "hunter2")


def test_what_a_task_sets_is_not_overruled_by_the_controllers_credentials():
    storage = {"target": "S3", "s3": {"secretName": "keys"}}
    own = {"kubeconfig": "/there", "storage": storage, "aws": {"profile": "there"}}
    assert with_controller_credentials(own, ARGUMENT_SPEC, INJECTED) == own
    own["storage"] = {"target": "S3", "s3": {"bucket": "b"}}
    assert with_controller_credentials(own, ARGUMENT_SPEC, INJECTED) == own
    filled = with_controller_credentials({"api_key": "own"}, ARGUMENT_SPEC, INJECTED)
    assert (filled["api_key"], filled["host"]) == ("own", "https://api.invalid")


def test_a_module_that_reads_only_a_folder_is_sent_no_credentials():
    spec = image_pack.ARGUMENT_SPEC
    assert with_controller_credentials({"base_path": "/store"}, spec, INJECTED) == {"base_path": "/store"}


def test_a_forwarded_kubeconfig_takes_its_files_along(tmp_path):
    (tmp_path / "key.pem").write_text("key")
    (tmp_path / "config").write_text(yaml.safe_dump({"users": [{"name": "a", "user": {"client-key": "key.pem"}}]}))
    environment = {"K8S_AUTH_KUBECONFIG": str(tmp_path / "config")}

    [entry] = with_controller_credentials({}, ARGUMENT_SPEC, environment)["kubeconfig"]["users"]

    assert entry["user"] == {"client-key-data": base64.b64encode(b"key").decode()}
    with pytest.raises(InvalidInput, match="absent: No such file"):
        with_controller_credentials({}, ARGUMENT_SPEC, {**environment, "K8S_AUTH_CLIENT_CERT": f"{tmp_path}/absent"})
