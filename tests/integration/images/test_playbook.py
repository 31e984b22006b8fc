"""The playbook and the module, run by ansible-playbook."""

import json
import os
import subprocess
import sys
import threading

import pytest
import yaml

from tests import lab, stats
from tests.integration.images.support import s3
from tests.integration.images.support.cluster import ADMIN_TOKEN
from tests.integration.images.support.content import image, index_names
from tests.integration.images.support.registry import PASSWORD, USERNAME
from tests.integration.images.support.servers import free_port
from tests.leaks import assert_hidden


@pytest.fixture
def play(tmp_path):
    def run(*arguments, playbook="boatyard.kube.export_images", on_line=lambda _: None, **environment):
        environment = {**os.environ, **stats.SHOWN, **environment}
        output = ""
        with subprocess.Popen(
            ["ansible-playbook", playbook, *arguments],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            for line in process.stdout:
                output += line
                on_line(line)
        return process.returncode, output

    return run


@pytest.fixture
def variables(cluster, namespace, registry, htpasswd_registry):
    registry.push(f"{namespace}/web:v1", image("web"))
    cluster.pod(namespace, "web", f"{htpasswd_registry.host}/{namespace}/web:v1")
    return {
        "export_images_namespaces": namespace,
        "export_images_registries": [htpasswd_registry.entry(username=USERNAME, password=PASSWORD)],
    }


def test_with_no_inventory_and_relative_paths(play, variables, cluster, tmp_path, store):
    (tmp_path / "kubeconfig").write_text(json.dumps(cluster.kubeconfig()))
    (tmp_path / "variables.json").write_text(json.dumps(variables))
    arguments = ("-e", "@variables.json", "-e", "export_images_base_path=store/ export_images_referrers=false")

    code, output = play(*arguments, "-vvv", KUBECONFIG="kubeconfig")

    assert code == 0, output
    assert "/web:v1  sha256:" in output
    assert stats.published(output)["export_images"]["progress"] == "COMPLETED"
    assert_hidden(output, PASSWORD)
    assert len(index_names(store)) == 2
    assert "changed=0" in play(*arguments, KUBECONFIG="kubeconfig")[1]


def test_the_admin_kubeconfig_comes_from_any_control_plane_host(play, variables, cluster, tmp_path, store):
    (tmp_path / "admin.conf").write_text(json.dumps(cluster.kubeconfig()))
    local = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
    down = {"ansible_host": "127.0.0.1", "ansible_port": free_port()}
    for_all = {"ansible_python_interpreter": "/absent/python", "ansible_become": True, "ansible_become_exe": "/absent"}
    inventory = {
        "all": {"vars": {**variables, **for_all, "export_images_base_path": str(store)}},
        "kube_control_plane": {
            "hosts": {"cp1": down, "cp2": {**local, "ansible_become": True}, "cp3": local, "cp4": down}
        },
    }
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))

    def with_admin_conf(name):
        return play(
            "-i", "hosts.json", "-vvv", "-e", json.dumps({"__export_images_admin_conf_path": f"{tmp_path}/{name}"})
        )

    code, output = with_admin_conf("admin.conf")
    assert code == 0, output
    assert "/web:v1  sha256:" in output
    assert_hidden(output, ADMIN_TOKEN, PASSWORD, "certificate-authority-data")
    assert "cp4" not in output

    code, output = with_admin_conf("absent.conf")
    assert code == 2
    assert "No control-plane host gave" in output
    assert "cp3: file not found" in output.lower()


def test_a_failed_image_fails_the_play_after_the_table(play, registry, store):
    good = registry.push("play/good:1", image("good"))
    # A survey gives every variable, and gives it as text.
    variables = {
        **dict.fromkeys(yaml.safe_load((lab.CHECKOUT / "roles/export_images/defaults/main.yml").read_text()), ""),
        "export_images_base_path": str(store),
        "export_images_storage": '{"target": "file"}',
        "export_images_discover": "false",
        "export_images_max_concurrent_jobs": "5",
        "export_images_additional_images": f"{good}\n{registry.host}/play/absent:1",
        "export_images_registries": json.dumps([registry.entry()]),
    }
    code, output = play("-e", json.dumps(variables))
    assert code == 2
    assert "1 of 2 images could not be exported" in output
    assert "fetched" in output.partition("Show the images")[2]


def test_short_secrets_do_not_corrupt_the_result(play, cluster, namespace, registry, tmp_path, store):
    name = registry.push(f"{namespace}/web:v1", image("web"))
    cluster.pod(namespace, "web", name)
    (tmp_path / "vault").write_text("vault")
    encrypt = ["ansible-vault", "encrypt_string", "--vault-password-file", tmp_path / "vault", "-n", "password", "e"]
    (tmp_path / "secret.yml").write_bytes(subprocess.run(encrypt, capture_output=True, check=True).stdout)
    arguments = {
        "base_path": str(store),
        "namespaces": [namespace],
        "kubeconfig": cluster.kubeconfig(),
        "registries": [
            registry.entry(username=USERNAME, password="{{ password }}"),
            {"host": "a.invalid", "username": "u", "password": "1"},
        ],
    }
    tasks = [
        {"boatyard.kube.image_export": arguments, "register": "result"},
        {"ansible.builtin.copy": {"content": "{{ result.export | to_json }}", "dest": f"{tmp_path}/result.json"}},
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))

    code, output = play("-vvv", "-e", "@secret.yml", "--vault-password-file", "vault", playbook="play.yml")

    assert code == 0, output
    assert_hidden(output, ADMIN_TOKEN)
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["total_images"], result["images"][0]["reference"]) == (1, name)


@pytest.fixture
def slow(start_scripted):
    """Serves two images. The second ends only after the playbook has printed the progress of the first."""
    source, told, waits = start_scripted(), threading.Event(), []
    held = image("held")

    def hold(request):
        waits.append(told.wait(120))
        source.serve(request)

    source.on(f"GET .*{held.parts[1].digest}", hold)
    yield (
        [source.add("quick:1", image("quick")), source.add("held:1", held)],
        [{"host": source.host, "plain_http": True}],
        lambda line: line.startswith("progress: 1 of 2 images, ") and told.set(),
    )
    assert waits == [True]


def test_a_definition_under_a_limit_prints_progress_as_it_goes(play, slow, store):
    names, registries, on_line = slow
    spec = {"name": "n", "basePath": str(store), "storage": {"target": "FILE"}, "additionalImages": names}
    variables = {
        "export_images_definition": {"kind": "ClusterImageExport", "spec": {**spec, "maxConcurrentJobs": 2}},
        "export_images_discover": False,
        "export_images_registries": registries,
        "export_images_retention": {"max_successful": 1},
        "export_images_ttl_days_after_finished": "30",
    }

    code, output = play("-i", "a,b,c", "--limit", "b,c", "-e", json.dumps(variables), on_line=on_line)

    assert code == 0, output
    assert output.count("changed=1") == 1
    assert len(index_names(store)) == 4


def test_another_host_gets_the_controllers_credentials_and_shows_progress(
    play, slow, cluster, namespace, bucket, tmp_path
):
    names, registries, on_line = slow
    for position, name in enumerate(names):
        cluster.pod(namespace, f"pod-{position}", name)
    # Stands in for ssh: the command gets nothing of this environment, and the CA's relative path leads nowhere.
    ssh = tmp_path / "ssh"
    clean = "env -i PATH=/usr/bin:/bin AWS_EC2_METADATA_DISABLED=true"
    ssh.write_text(f'#!/bin/sh\nfor command; do :; done\ncd / && exec {clean} HOME={tmp_path} sh -c "$command"\n')
    ssh.chmod(0o755)
    (tmp_path / "ca.pem").write_bytes(lab.CA_CERT.read_bytes())
    (tmp_path / "hosts").write_text(f"far ansible_host=127.0.0.1 ansible_python_interpreter={sys.executable}")
    variables = {
        "export_images_host": "far",
        "export_images_base_path": "images",
        "export_images_storage": bucket.storage(access_key=None, secret_key=None),
        "export_images_namespaces": namespace,
        "export_images_registries": registries,
    }
    injected = {
        "K8S_AUTH_HOST": cluster.url,
        "K8S_AUTH_API_KEY": ADMIN_TOKEN,
        "K8S_AUTH_SSL_CA_CERT": "ca.pem",
        "K8S_AUTH_VERIFY_SSL": "True",
        "AWS_ACCESS_KEY_ID": s3.ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": s3.SECRET_KEY,
    }

    arguments = ("-i", "hosts", "-vvv", "-e", json.dumps(variables))
    code, output = play(*arguments, on_line=on_line, ANSIBLE_SSH_EXECUTABLE=str(ssh), **injected)

    assert code == 0, output
    assert len(bucket.keys("images/exports/")) == 1
    assert_hidden(output, ADMIN_TOKEN, s3.SECRET_KEY)
