"""What can be checked without root or a running lab."""

import os
from pathlib import Path

import pytest

from tests import lab
from tests.lab import cache, cli, files, inventory


def test_every_host_has_its_own_addresses() -> None:
    hosts = [lab.host(f"{kind}{n}") for kind in ("cp", "etcd", "node") for n in range(1, 31)]
    hosts += [lab.host(f"vm{n}") for n in range(1, 10)]
    assert len({h.address for h in hosts} - {lab.BRIDGE_IP}) == len({h.address6 for h in hosts}) == 99


@pytest.mark.parametrize("name", ["", "cp", "cp0", "cp01", "node31", "vm0", "vm10", "worker1", "../cp1", "cp1\n"])
def test_other_names_are_refused(name: str) -> None:
    with pytest.raises(lab.LabError, match="cpN"):
        lab.host(name)


def test_the_etcd_group_exists_only_with_hosts() -> None:
    assert "etcd" not in inventory.groups([lab.host("cp1")])
    assert list(inventory.groups([lab.host("etcd1")])["etcd"]["hosts"]) == ["etcd1"]


def test_a_virtual_machine_is_the_control_plane_only_where_there_is_no_other() -> None:
    def members(*names: str) -> dict[str, list[str]]:
        return {group: list(found["hosts"]) for group, found in inventory.groups(list(map(lab.host, names))).items()}

    assert members("vm1", "vm2") == {"kube_control_plane": ["vm1"], "kube_node": ["vm1", "vm2"]}
    assert members("cp1", "vm1") == {"kube_control_plane": ["cp1"], "kube_node": ["vm1"]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--selinux", "cp1"], "only a virtual machine"), (["--topology", "router", "vm1"], "only the topology flat")],
)
def test_what_a_kind_of_host_cannot_have_is_refused(arguments, cause, monkeypatch, capsys) -> None:
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert cli.main(["up", *arguments]) == 1
    assert cause in capsys.readouterr().err


def test_the_inventory_names_what_the_mirror_has() -> None:
    text = (lab.CHECKOUT / "tests/lab/variables.yml").read_text()
    assert f"kube_artifact_mirror: {lab.MIRROR_URL}\n" in text
    for version in (lab.KUBE_VERSION, lab.ETCD_VERSION, lab.COREDNS_VERSION):
        assert f'"{version}"' in text


def test_half_a_build_does_not_count(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def interrupted(folder: Path) -> None:
        (folder / "half").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(cache, "CACHE", tmp_path)
    with pytest.raises(KeyboardInterrupt):
        cache.cached("thing", interrupted)
    folder = cache.cached("thing", lambda draft: (draft / "whole").touch())
    assert os.listdir(folder) == ["whole"]
    assert cache.cached("thing", interrupted) == folder


def test_nothing_is_removed_across_a_mount(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    volume = tmp_path / "tree/volume"
    volume.mkdir(parents=True)
    monkeypatch.setattr(files, "mounts_under", lambda folder: [volume])
    with pytest.raises(lab.LabError, match="unmount"):
        files.remove(tmp_path / "tree")
    assert volume.exists()


def test_without_root_one_line_says_so(monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> None:
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert cli.main(["up"]) == 1
    assert capsys.readouterr().err == "lab: the lab needs Linux and root\n"
