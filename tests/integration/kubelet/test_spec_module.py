"""The module through ansible-playbook."""

import json
import subprocess

from tests.leaks import assert_hidden

SECRET = "hunter2-of-the-registry"


def play(folder, options, **keywords):
    tasks = [
        {"boatyard.kube.kubelet_spec": options, "register": "out", **keywords},
        {"ansible.builtin.copy": {"content": "{{ out | to_json }}", "dest": f"{folder}/out"}, "no_log": True},
    ]
    (folder / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    command = ["ansible-playbook", "-vvv", str(folder / "play.yml")]
    return subprocess.run(command, input="", capture_output=True, text=True, check=False)


def with_secret(**options):
    provider = {"name": "kubelet", "matchImages": ["example.org"], "env": [{"name": "TOKEN", "value": SECRET}]}
    return {"version": "1.34.3", "credential_provider_config": {"providers": [provider]}, **options}


def test_a_secret_comes_back_whole_and_blanks_nothing(tmp_path):
    run = play(tmp_path, with_secret(), no_log=True)
    assert run.returncode == 0, run.stdout
    written = (tmp_path / "out").read_text()
    assert json.loads(written)["spec"]["credentialProviderConfig"]["providers"][0]["env"][0]["value"] == SECRET
    assert "****" not in written
    assert_hidden(run.stdout + run.stderr, SECRET)


def test_a_refusal_has_all_problems_and_no_secret(tmp_path):
    run = play(tmp_path, with_secret(version=1.3, extra_config={"port": 1}))
    assert "2 problems" in run.stdout
    assert_hidden(run.stdout + run.stderr, SECRET)
