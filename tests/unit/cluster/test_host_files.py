"""Which component writes each entry of `host_files`, for whom, and what a backup keeps of them."""

from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import registry
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import File
from ansible_collections.boatyard.kube.plugins.module_utils._host.named_files import MISSING
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import inventory_files
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.envelope import Contents
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import saved_files

SECRET = "opens-the-till-7391"
WEBHOOK = {
    "apiserver_extra_args": {"audit-webhook-config-file": "/etc/k/hook.conf"},
    "host_files": [
        {"dest": "/etc/k/hook.conf", "content": f"token: {SECRET}\nca: ./ca.pem\nkey: /etc/hook.key\n"},
        {"dest": "/etc/k/ca.pem", "content": "ca"},
        {"dest": "/etc/hook.key", "content": "key"},
        {"dest": "/etc/k/hook", "content": "Nothing names this file."},
    ],
}


def written(inventory, host, variables):
    context = inventory.add(host, variables)
    assert inventory.host_states[host].problems == []
    return {
        (component.name, file.path): file
        for component in registry.components(context)
        for file in component.files
        if file.variable
    }


def test_a_file_belongs_to_the_component_that_names_it_or_names_a_file_that_does(inventory):
    found = written(inventory, "cp", WEBHOOK)
    read = {
        ("kube-apiserver", path): ("kube-apiserver", False)
        for path in ("/etc/k/hook.conf", "/etc/k/ca.pem", "/etc/hook.key")
    }
    assert {key: (file.owner, file.live) for key, file in found.items()} == {
        **read,
        ("etcd", "/etc/k/hook"): ("", True),
    }
    assert all(file.secret and file.mode == 0o600 for file in found.values())
    assert SECRET not in codec.dumps(inventory.host_states["cp"])


def test_a_worker_gets_none_of_the_api_servers_files(inventory):
    inventory.add("cp")
    assert list(written(inventory, "worker", WEBHOOK)) == [("containerd", "/etc/k/hook")]


def test_a_worker_that_cannot_tell_whose_a_file_is_does_not_get_it(inventory):
    inventory.add("cp", WEBHOOK)
    inventory.add("worker", {"host_files": WEBHOOK["host_files"]})
    with pytest.raises(InvalidInput, match=r"hook\.conf is for apiserver, but would also be written on worker"):
        inventory.check()


def test_both_files_of_a_certificate_by_name_may_come_from_the_inventory(inventory):
    files = [{"dest": f"/etc/a.{ending}", "content": "a"} for ending in ("crt", "key")]
    flag = {"tls-sni-cert-key": "/etc/a.crt,/etc/a.key:api.example.org"}
    inventory.add("cp", {"apiserver_extra_args": flag}, file_fault=MISSING)
    assert [file.path for file in inventory.host_states["cp"].named_files] == ["/etc/a.crt", "/etc/a.key"]
    inventory.add("cp", {"apiserver_extra_args": flag, "host_files": files}, file_fault=MISSING)
    assert inventory.check() == "cp"


def test_a_restore_puts_back_a_file_that_a_flag_still_names_and_what_that_names(inventory):
    running = list(written(inventory, "cp", WEBHOOK).values())
    as_given = [replace(file, owner="") for file in running]
    contents = Contents(None, {}, {}, {}, {}, inventory_files.collected({"cp": running, "a-worker": as_given}))
    inventory.add("cp", {"apiserver_extra_args": WEBHOOK["apiserver_extra_args"]}, file_fault=MISSING)
    back = saved_files.missing(contents, inventory.host_states["cp"])
    assert {path: file.owner for path, file in back.items()} == dict.fromkeys(
        ["/etc/k/hook.conf", "/etc/k/ca.pem", "/etc/hook.key"], "kube-apiserver"
    )
    assert [item.path for item in saved_files.unused(contents, inventory.host_states.values())] == ["/etc/k/hook"]


def test_a_folder_in_a_flag_and_read_by_make_readers_too(inventory):
    files = [{"dest": "/etc/k.d/a.conf", "content": "a"}, {"dest": "/etc/b", "content": "b", "read_by": "containerd"}]
    found = written(inventory, "cp", {"host_files": files, "kubelet_extra_args": "volume-plugin-dir=/etc/k.d"})
    assert {key: file.live for key, file in found.items()} == {
        ("containerd", "/etc/b"): False,
        ("kubelet", "/etc/k.d/a.conf"): False,
    }


def test_a_file_of_several_users_needs_a_mode_that_lets_them_all_read(inventory):
    entry = {"dest": "/etc/ca.pem", "content": "ca"}
    inventory.add("cp", {"apiserver_client_ca_file": entry["dest"], "host_files": [entry]})
    assert len(inventory.host_states["cp"].problems) == 3
    found = written(
        inventory, "cp", {"apiserver_client_ca_file": entry["dest"], "host_files": [{**entry, "mode": "644"}]}
    )
    assert [name for name, _ in found] == ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]


@pytest.mark.parametrize("mode", ["0640", "640", "0o640", 0o640])
def test_a_source_is_copied_byte_for_byte(inventory, tmp_path, mode):
    (source := tmp_path / "a b").write_bytes(content := "\ufeffé\r\n{{ a }}".encode())
    (file,) = written(
        inventory, "cp", {"host_files": {"dest": "/etc//x/../a", "src": str(source), "mode": mode}}
    ).values()
    assert (file.path, file.content.encode(), file.mode) == ("/etc/a", content, 0o640)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"dest": "a"}, "not an absolute path"),
        ({"dest": "/etc/"}, "is a folder"),
        ({"dest": "/etc/kubernetes"}, "is a folder"),
        ({"dest": "/etc/../opt/boatyard/a"}, "is in /opt/boatyard"),
        ({"dest": "/etc/kubernetes/pki/ca.key"}, "is written by a role"),
        ({"dest": "/etc/systemd/system/kubelet.service"}, "is written by a role"),
        ({"dest": "/home/a", "read_by": "etcd"}, "hidden from etcd"),
        ({"owner": "root", "read_by": "etcd"}, "is read by the user etcd, who may not"),
        ({"mode": 640}, "not a mode in quotes"),
        ({"mode": 400}, "not a mode in quotes"),
        ({"src": "/etc/hostname"}, "either src, or content"),
        ({"content": None, "src": "/absent"}, "/absent cannot be read on the controller"),
        ({"content": None, "src": "/bin/true"}, "is not UTF-8 text"),
        ({"content": None, "src": "/dev/zero"}, "limit of 1 MiB"),
        ({"group": "a"}, "unknown key 'group'"),
    ],
)
def test_a_bad_entry_is_refused_and_its_content_stays_hidden(inventory, entry, cause):
    inventory.add("cp", {"host_files": [{"dest": "/etc/a", "content": SECRET, **entry}]})
    (problem,) = inventory.host_states["cp"].problems
    assert cause in problem
    assert SECRET not in problem


def test_a_restore_hands_back_what_the_inventory_has_lost(inventory):
    def file(path, content="same"):
        return File(path, content, 0o640, "kube-apiserver", variable="host_files")

    by_host = {"a": [file("/etc/k/ca.pem"), file("/etc/own", "a")], "b": [file("/etc/k/ca.pem"), file("/etc/own", "b")]}
    contents = codec.loads(Contents, codec.dumps(Contents(None, {}, {}, {}, {}, inventory_files.collected(by_host))))
    assert [item.hosts for item in contents.inventory_files] == [["a", "b"], ["a"], ["b"]]
    assert list(saved_files.by_path(contents)) == ["/etc/k/ca.pem"]
    inventory.add("cp", WEBHOOK)
    unused = saved_files.unused(contents, inventory.host_states.values())
    assert "ran with /etc/own (host_files), which this inventory lacks" in saved_files.warning(unused)
    copies = saved_files.copies(contents, {item.path for item in unused})
    assert {path: (saved.base64, saved.mode) for path, saved in copies.items()} == {
        "/etc/kubernetes/from-backup/a/etc/own": ("YQ==", 0o600),
        "/etc/kubernetes/from-backup/b/etc/own": ("Yg==", 0o600),
    }
