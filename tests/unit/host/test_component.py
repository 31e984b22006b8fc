"""The restart and rollback rules, with a stand-in for systemd so that a run can be cut at every step.

The scenarios run the same code against the real one.
"""

import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._base.timeouts import TimedOut
from ansible_collections.boatyard.kube.plugins.module_utils._host import files, health, state, systemd, units
from ansible_collections.boatyard.kube.plugins.module_utils._host.component import (
    Component,
    RestartMustWait,
    converge,
    refresh,
    was_started_on_present_files,
)
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes, File
from ansible_collections.boatyard.kube.plugins.module_utils._host.health import Health
from ansible_collections.boatyard.kube.plugins.module_utils._host.stale_state import StaleState

SAMPLE = Path(__file__).with_name("state-format-1.json")


class Killed(BaseException):
    pass


class Host:
    """Its one program reads two files at start, and exits if either says `broken`."""

    def __init__(self, root):
        self.root, self.loaded, self.starts, self.steps_left, self.warnings = root, None, 0, None, []
        self.down = set()

    def component(self, first, second="same", **more):
        return Component("app", [File(f"{self.root}/first", first), File(f"{self.root}/second", second)], **more)

    def converge(self, component, check_mode=False):
        changes = Changes(check_mode)
        converge(component, changes, self.warnings.append)
        return changes.result()

    def step(self):
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise Killed

    def control(self, verb, *_):
        self.step()
        if verb == "restart":
            self.starts += 1
            self.loaded = tuple(files.read(f"{self.root}/{name}") for name in ("first", "second"))
        if verb == "stop":
            self.loaded = None

    def status(self, _):
        return systemd.Status(
            self.loaded is not None,
            self.loaded is not None and "broken" not in self.loaded,
            str(self.starts),
            "",
            self.loaded is not None,
        )


@pytest.fixture
def host(tmp_path, monkeypatch):
    host, store = Host(tmp_path), files.store
    monkeypatch.setattr(paths, "STATE", str(tmp_path / "state"))
    monkeypatch.setattr(paths, "UNITS", str(tmp_path / "units"))
    monkeypatch.setattr(units, "TARGET_FILE", File(str(tmp_path / "units" / "target"), ""))
    monkeypatch.setattr(systemd, "control", host.control)
    monkeypatch.setattr(systemd, "status", host.status)
    monkeypatch.setattr(systemd, "log", lambda *_: "I0101 starting\nError: its own error\n")
    monkeypatch.setattr(health, "STARTUP_SECONDS", 0)
    monkeypatch.setattr(health, "is_waiting", lambda check: bool(host.down & set(check.upstreams)))
    monkeypatch.setattr(health, "is_healthy", lambda check: host.status("").running and not health.is_waiting(check))
    monkeypatch.setattr(files, "store", lambda file: (host.step(), store(file)))
    return host


def test_a_component_is_not_on_an_input_that_has_changed_until_it_is_restarted(host):
    keys = host.root / "keys"
    keys.write_text("old")
    host.converge(host.component("same", inputs=[str(keys)]))
    seen = [was_started_on_present_files("app")]
    keys.write_text("new")
    seen.append(was_started_on_present_files("app"))
    refresh(["app"], Changes(False), pytest.fail, in_turn=True)
    assert [*seen, was_started_on_present_files("app")] == [True, False, True]


@pytest.mark.parametrize("then", [("old", "old"), ("new", "new")])
def test_a_run_killed_at_any_step_is_finished_or_undone_by_the_next(host, then):
    for steps in itertools.count():
        host.converge(host.component("old", "old"))
        host.steps_left = steps
        try:
            host.converge(host.component("new", "new"))
        except Killed:
            host.steps_left = None
        else:
            break
        # systemd may start the program again at any time, on whatever is there.
        host.control("restart")
        host.converge(host.component(*then))
        assert host.loaded == then
        assert not host.converge(host.component(*then))["changed"]
    assert steps > 4


def test_a_changed_input_restarts_and_a_live_file_does_not(host):
    certificate = host.root / "certificate"
    certificate.write_text("one")
    component = host.component("a", inputs=[str(certificate)])
    host.converge(component)
    live = replace(component, files=[*component.files, File(f"{host.root}/live", "", live=True)])
    assert host.converge(live)["changed"]
    assert host.starts == 1
    assert host.converge(replace(live, pending=[str(certificate)]), check_mode=True)["actions"] == [
        "restart app.service"
    ]
    certificate.write_text("two")
    host.converge(component)
    assert host.starts == 2
    assert not (host.root / "live").exists()


def test_broken_files_are_replaced_by_the_last_good_ones(host):
    host.converge(host.component("good"))
    broken = host.component("broken")
    with pytest.raises(Failure, match=r"exited: its own error\. It is running again on its previous files\.$") as error:
        host.converge(replace(broken, files=[*broken.files, File(f"{host.root}/extra", "")]))
    assert error.value.log.startswith("I0101 starting")
    assert host.loaded == ("good", "same")
    assert not (host.root / "extra").exists()
    assert not host.converge(host.component("good"))["changed"]


def test_a_component_that_stays_unhealthy_says_that_time_ran_out(host, monkeypatch):
    monkeypatch.setattr(health, "is_healthy", lambda _: False)
    with pytest.raises(Failure, match=r"did not become healthy: time ran out after \d+ s .*kube_timeout_factor"):
        host.converge(host.component("slow", health=Health(timeout=0)))


def test_a_start_that_outlasts_systemctl_says_so_too(host, monkeypatch):
    def control(verb, *_):
        if verb == "restart":
            raise TimedOut("systemctl restart failed")

    monkeypatch.setattr(systemd, "control", control)
    with pytest.raises(Failure, match="did not become healthy: time ran out"):
        host.converge(host.component("slow"))


def test_a_new_epoch_is_never_rolled_back(host):
    host.converge(host.component("good", epoch="3.5"))
    with pytest.raises(Failure, match="cannot be undone"):
        host.converge(host.component("broken", epoch="3.6"))
    assert (host.root / "first").read_text() == "broken"


def test_waiting_for_the_same_upstream_is_no_fault_but_for_a_new_one_is(host):
    host.converge(host.component("a", health=Health(upstreams=["etcd"])))
    host.down = {"etcd", "typo"}
    host.converge(host.component("b", health=Health(upstreams=["etcd"])))
    assert (host.loaded[0], host.warnings) == ("b", ["app is waiting for etcd"])
    with pytest.raises(Failure, match="cannot reach typo"):
        host.converge(host.component("c", health=Health(upstreams=["typo"])))
    assert host.loaded[0] == "a"


def test_a_program_that_is_content_without_its_new_upstream_is_rolled_back_too(host, monkeypatch):
    monkeypatch.setattr(health, "is_healthy", lambda _: True)
    host.converge(host.component("a", health=Health(upstreams=["api"])))
    host.down = {"typo"}
    with pytest.raises(Failure, match="cannot reach typo"):
        host.converge(host.component("b", health=Health(upstreams=["typo"])))
    assert host.loaded[0] == "a"


def test_a_checkpoint_goes_when_its_setting_changes_and_again_on_the_way_back(host):
    checkpoint = host.root / "checkpoint"

    def run(text, policy):
        checkpoint.write_text("")
        host.converge(host.component(text, stale_states=[StaleState(policy, paths=[str(checkpoint)])]))
        return checkpoint.exists()

    assert [run("a", "none"), run("b", "none"), run("c", "static")] == [True, True, False]
    with pytest.raises(Failure, match="running again"):
        run("broken", "none")
    assert run("d", "static")


def test_a_drop_in_is_taken_out_again_when_it_breaks_its_unit_and_deletes_nothing_of_others(host):
    (host.root / "first").write_text("theirs")
    host.control("restart")
    theirs, ours = File(f"{host.root}/first", "edited", borrowed=True), File(f"{host.root}/second", "broken")
    with pytest.raises(Failure, match="running again"):
        host.converge(Component("drop-in", [theirs, ours], drop_in_for="app.service"))
    assert host.loaded == ("theirs", None)
    host.converge(Component("drop-in", [theirs, replace(ours, content="fine")], drop_in_for="app.service"))
    assert host.loaded == ("edited", "fine")
    assert [host.converge(Component("drop-in", drop_in_for="app.service"))["changed"] for _ in range(2)] == [
        True,
        False,
    ]
    assert host.loaded == ("edited", None)


def test_a_drop_in_is_not_blamed_for_a_unit_that_was_failing_already(host):
    (host.root / "first").write_text("broken")
    host.control("restart")
    host.converge(Component("drop-in", [File(f"{host.root}/second", "ours")], drop_in_for="app.service"))
    assert host.loaded == ("broken", "ours")
    assert "was not healthy before" in host.warnings[0]
    host.converge(Component("drop-in", drop_in_for="app.service"))
    assert host.loaded == ("broken", None)


def test_a_mount_of_the_hosts_is_not_displaced(host):
    host.converge(host.component("a"))
    with pytest.raises(Failure, match=r"data\.mount is a mount of the host's"):
        host.converge(Component("app", [File(f"{host.root}/data.mount", "")]))


def test_check_mode_names_a_checkpoint_that_would_go_and_a_folder_can_be_an_input(host):
    (host.root / "inputs").mkdir()
    component = host.component(
        "a", stale_states=[StaleState("none", paths=["/checkpoint"])], inputs=[f"{host.root}/inputs"]
    )
    host.converge(component)
    (host.root / "inputs" / "new").touch()
    predicted = host.converge(replace(component, stale_states=[]), check_mode=True)
    assert predicted["actions"] == ["discard /checkpoint", "restart app.service"]


def test_a_drop_in_does_not_start_a_stopped_unit(host):
    assert host.converge(host.component("a", drop_in_for="app.service"))["changed"]
    assert host.starts == 0


def test_someone_elses_unit_is_left_alone(host):
    host.loaded = ("theirs",)
    with pytest.raises(Failure, match="someone else's app"):
        host.converge(host.component("ours"))
    assert not (host.root / "first").exists()


def test_a_unit_of_ours_whose_state_is_lost_is_not_called_someone_elses(host):
    host.converge(Component("app", [units.service("app", ["/bin/true"])]))
    state.refuse_lost()
    state.forget("app")
    with pytest.raises(Failure, match=r"components/app\.json is missing; put it back"):
        state.refuse_lost()


def test_a_disabled_component_is_removed_once(host):
    host.converge(host.component("a"))
    assert host.converge(Component("app"))["changed"]
    assert (host.loaded, (host.root / "first").exists()) == (None, False)
    assert not host.converge(Component("app"))["changed"]


def test_state_of_format_1_opens_and_a_newer_one_is_refused(host):
    stored = host.root / "state" / "components" / "app.json"
    stored.parent.mkdir(parents=True)
    shutil.copy(SAMPLE, stored)
    loaded = state.load("app")
    assert [file.path for file in loaded.good_files] == loaded.owned == ["/etc/systemd/system/etcd.service"]
    assert (loaded.good_epoch, loaded.good_health.url) == ("etcd 3.5", "https://127.0.0.1:2379/health")
    stored.write_text(json.dumps({"format": 2}))
    with pytest.raises(Failure, match="newer release"):
        state.load("app")


def test_a_rerun_after_a_rollback_restarts_nothing_though_the_failed_plan_read_other_files(host):
    good = host.component("good", inputs=[f"{host.root}/ca.crt"])
    host.converge(good)
    with pytest.raises(Failure, match="running again"):
        host.converge(host.component("broken", inputs=[f"{host.root}/absent.yaml"]))
    starts = host.starts
    assert (host.converge(good)["changed"], host.starts) == (False, starts)


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_component_that_systemd_is_about_to_start_is_restarted_only_if_it_stays_down(host, monkeypatch, comes_back):
    host.converge(host.component("good"))
    running, host.loaded, starts = host.loaded, ("broken", "for now"), host.starts
    monkeypatch.setattr("time.sleep", lambda _: comes_back and setattr(host, "loaded", running))
    changed = host.converge(host.component("good"))["changed"]
    assert (changed, host.starts - starts, host.loaded) == (not comes_back, int(not comes_back), running)


def test_a_refresh_restarts_for_a_changed_input_and_on_the_last_plan_that_worked(host):
    authority = host.root / "ca.crt"
    host.converge(host.component("good", inputs=[str(authority)]))
    with pytest.raises(Failure):
        host.converge(host.component("broken", inputs=[str(authority)]))
    starts = host.starts
    refresh(["app", "absent"], Changes(False), pytest.fail, True)
    assert host.starts == starts
    authority.write_text("new")
    refresh(["app"], Changes(False), pytest.fail, True)
    assert (host.starts, host.loaded) == (starts + 1, ("good", "same"))
    assert not host.converge(host.component("good", inputs=[str(authority)]))["changed"]


def test_a_rolling_component_needs_its_turn_only_to_restart(host):
    for _ in range(2):
        converge(host.component("one", rolling=True), Changes(False), pytest.fail, in_turn=False)
    with pytest.raises(RestartMustWait):
        converge(host.component("two", rolling=True), Changes(False), pytest.fail, in_turn=False)
    assert ((host.root / "first").read_text(), host.starts) == ("one", 1)


@pytest.mark.parametrize(("days", "restarts"), [(9, False), (11, True)])
def test_a_component_is_restarted_when_it_has_run_too_long(host, monkeypatch, days, restarts):
    host.converge(host.component("one", max_age_days=10))
    monkeypatch.setattr(systemd, "status", lambda unit: replace(host.status(unit), age=days * 86400))
    assert host.converge(host.component("one", max_age_days=10))["changed"] is restarts


def given(path, content):
    return File(str(path), content, 0o600, variable="host_files")


def test_a_file_that_the_user_had_put_there_is_rolled_back_and_never_deleted(host):
    (theirs := host.root / "second").write_text("theirs")
    flagged = Component("app", [File(f"{host.root}/first", "a")], inputs=[str(theirs)])
    host.converge(flagged)
    with pytest.raises(Failure, match="running again"):
        host.converge(replace(flagged, files=[*flagged.files, given(theirs, "broken")]))
    assert host.loaded == ("a", "theirs")
    host.converge(replace(flagged, files=[*flagged.files, given(theirs, "new")]))
    host.converge(replace(flagged, inputs=[]))
    assert theirs.read_text() == "new"


def test_a_file_that_leaves_the_inventory_stays_while_anything_reads_it(host):
    unit, shared = File(f"{host.root}/first", "a"), given(host.root / "shared", "ca")
    host.converge(Component("app", [unit, shared]))
    host.loaded = None
    host.converge(Component("other", [File(f"{host.root}/other", "b"), shared]))
    host.converge(Component("app", [unit]))
    assert (host.root / "shared").exists()
    host.converge(Component("other"))
    assert not (host.root / "shared").exists()
    host.converge(Component("app", [unit, shared, given(host.root / "hook", "ca: shared"), given(host.root / "x", "")]))
    host.converge(Component("app", [replace(unit, content=f"--hook={host.root}/hook")]))
    assert [(host.root / name).exists() for name in ("hook", "shared", "x")] == [True, True, False]


def test_an_unknown_owner_is_refused_before_any_write(host):
    host.converge(host.component("old"))
    new = host.component("new")
    with pytest.raises(Failure, match=r"host_files: .* the owner nobody-at-all is no user"):
        host.converge(replace(new, files=[*new.files, replace(given(host.root / "a", "a"), owner="nobody-at-all")]))
    assert (host.root / "first").read_text() == "old"


def test_a_private_file_is_shown_unless_either_side_has_its_secret(host):
    def diff(content):
        changes = Changes(check_mode=False)
        changes.write(File(f"{host.root}/config", content, 0o600, shown=True, secret_key="keyData"))
        return changes.result()["diff"][0]["after"]

    assert [diff("a"), diff("keyData: x"), diff("b"), diff("c")] == ["a", "(new secret)\n", "(new secret)\n", "c"]


def test_a_shared_key_is_roots_only_while_no_unit_opens_it_itself(host):
    (key := host.root / "key").write_text("key")
    owner = files.owner_of(key.stat())

    def converge_with(name, argument, owner):
        host.loaded = host.loaded if state.exists(name) else None
        host.converge(Component(name, [units.service(name, ["/bin/a", argument])], key_owners={str(key): owner}))
        return key.stat().st_mode & 0o777

    assert [converge_with(name, f"--key={key}", owner) for name in "ab"] == [0o640, 0o640]
    assert [converge_with(name, "--key=/run/copy", "") for name in "ab"] == [0o640, 0o600]
    assert converge_with("a", f"--key={key}", owner) == 0o640


def test_a_first_start_that_loses_a_race_with_its_peers_is_made_once_more(host, monkeypatch):
    status = host.status
    monkeypatch.setattr(systemd, "status", lambda unit: replace(status(unit), running=host.starts > 1))
    host.converge(host.component("good", rolling=True))
    assert host.starts == 2
    assert state.load("app").good_files


def test_a_first_start_that_exits_twice_fails(host):
    with pytest.raises(Failure, match="never been healthy"):
        host.converge(host.component("broken", rolling=True))
    assert host.starts == 2
