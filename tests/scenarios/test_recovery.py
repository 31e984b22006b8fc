"""The drill: back up, lose every host and the registry, and restore onto new hosts."""

from tests.leaks import assert_hidden

from .cluster import get, journals, ready_nodes
from .host_files import find
from .playbooks import play
from .recovery import BACKUP, records

_NO_STATE = ("!", "-path", "/var/lib/boatyard/components/*")


def test_a_backup_holds_the_images_and_shows_no_secret(drill):
    drill.build_cluster()
    assert play(BACKUP, "--check").changed == {"localhost": 1}
    assert not drill.store.exists()
    run = play(BACKUP, "-vvv")

    (record,) = records(drill.store)
    for said in (
        f"Backup {record['id']} is saved.",
        f"{drill.store} on the controller",
        "taken on cp1",
        "Not covered:",
    ):
        assert said in run.output
    names = {image["reference"] for image in record["images"]}
    assert {"docker.io/lab/web:latest", "registry.k8s.io/pause:3.10.1"} < names
    stored = "".join(path.read_text("latin-1") for path in drill.store.rglob("*") if path.is_file())
    assert "/registry/deployments" not in stored
    assert_hidden(run.output + stored + journals(["cp1"]), *drill.secrets)
    assert find("cp1", ["/home", "/root", "/var/lib/boatyard"], "-name", "*snapshot*", *_NO_STATE) == []


def test_the_cluster_runs_again_on_new_hosts(drill):
    drill.lose_everything("cp2", "node2")
    drill.restore_and_check(["cp2"], "node2")
    assert [node["metadata"]["name"] for node in get("nodes", host="cp2")["items"]] == ["cp2", "node2"]
    assert ready_nodes(host="cp2") == ["cp2", "node2"]
