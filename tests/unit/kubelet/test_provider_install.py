"""Installs and removes providers in a temporary folder, with a fake systemd and kubelet."""

import itertools
import json
import os
import shlex
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host import files, health, systemd
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.providers import (
    binaries,
    config_files,
    host_config,
    install,
    run,
)
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.unit import Kubelet

from tests.leaks import assert_hidden

PROGRAM = Path(__file__).resolve().parents[2] / "scenarios/provider_program.py"
SECRET = "correct-horse"
FLAGS = (host_config.CONFIG_FLAG, host_config.BIN_DIR_FLAG)


class Killed(BaseException):
    pass


def provider(name, **more):
    fields = {"matchImages": [f"{name}.example.com"], "args": ["me"], "env": {"PASSWORD": SECRET}, "src": "program"}
    return {"name": name, **fields, **more}


def their_config(*names):
    providers = [
        {"name": name, "matchImages": ["*.theirs.io"], "env": [{"name": "A", "value": SECRET}]} for name in names
    ]
    return "# Theirs\n" + yaml.dump({"kind": "CredentialProviderConfig", "providers": providers})


class Host:
    def __init__(self, root, uploads):
        self.root, self.uploads, self.warnings = root, uploads, []
        self.found = host_config.HostConfig(Kubelet(True, command="/usr/bin/kubelet $ARGS"))
        self.starts, self.calls, self.steps_left, self.loaded = 0, 0, None, []

    def like_eks(self, config="config.yaml"):
        folder = self.root / "eks"
        files.store(files.File(f"{folder}/{config}", their_config("ecr")))
        files.store(files.File(f"{folder}/ecr", "theirs", 0o755))
        self.found = replace(self.found, config_path=f"{folder}/{config.partition('/')[0]}", bin_dir=str(folder))
        self.loaded = ["ecr"]

    def run(self, providers, check_mode=False, **options):
        """Runs the module's work, and uploads programs as the action plugin would."""
        checksums = {"program": binaries.sha256_of(PROGRAM)}
        from_controller = run.FromController("1.34.0", checksums=checksums)
        for self.calls in range(1, 9):
            result = run.run(
                {"providers": providers, **options},
                from_controller,
                self.found,
                files.Changes(check_mode),
                self.warnings.append,
            )
            if "wanted" in result:
                for name in result["wanted"]:
                    (self.uploads / name).write_bytes(PROGRAM.read_bytes())
                from_controller = replace(from_controller, uploads=str(self.uploads))
            else:
                assert_hidden(json.dumps(result), SECRET)
                return result
        raise AssertionError("it keeps asking")

    def would_load(self):
        """Returns the providers that a kubelet would load if it started now. Fails if it would exit."""
        drop_in = files.read(f"{paths.UNITS}/kubelet.service.d/zz-boatyard-providers.conf") or ""
        added = [shlex.split(line)[0].split("=", 2)[2] for line in drop_in.splitlines() if line.startswith("Env")]
        kubelet = Kubelet(args=" ".join(added).split())
        config, bin_dir = kubelet.flag(FLAGS[0]) or self.found.config_path, kubelet.flag(FLAGS[1]) or self.found.bin_dir
        sources = sorted(Path(config).glob("[!.]*")) if os.path.isdir(config) else [Path(config)] if config else []
        names = [entry["name"] for path in sources for entry in yaml.safe_load(path.read_text())["providers"]]
        assert len(set(names)) == len(names) >= bool(config)
        assert all(os.access(f"{bin_dir}/{name}", os.X_OK) for name in names)
        return sorted(names)

    def control(self, verb, *_):
        self.step()
        if verb == "restart":
            self.starts, self.loaded = self.starts + 1, self.would_load()

    def step(self):
        self.would_load()
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                self.steps_left = None
                raise Killed

    def stepping(self, operation):
        def then_step(*arguments, **options):
            operation(*arguments, **options)
            self.step()

        return then_step

    def contents(self):
        found = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): (path.read_text(), path.stat().st_mode) for path in found}


@pytest.fixture
def host(tmp_path_factory, monkeypatch):
    host = Host(tmp_path_factory.mktemp("host"), tmp_path_factory.mktemp("uploads"))
    for module, name in ((paths, "STATE"), (paths, "UNITS"), (install, "ADDED_PROVIDERS"), (install, "PROVIDER_BIN")):
        monkeypatch.setattr(module, name, f"{host.root}/{name.lower()}")
    monkeypatch.setattr(systemd, "control", host.control)
    monkeypatch.setattr(systemd, "status", lambda _: systemd.Status(True, True, "", "", meant_to_run=True))
    monkeypatch.setattr(health, "is_healthy", lambda _: True)
    monkeypatch.setattr(health, "watch", lambda *_: health.Outcome.HEALTHY)
    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, host.stepping(getattr(os, name)))
    return host


def test_check_mode_predicts_each_run_and_a_rerun_changes_nothing(host):
    for providers in ([provider("a"), provider("b")], [provider("b", args=["you"])], []):
        before, starts = host.contents(), host.starts
        predicted = host.run(providers, check_mode=True)
        assert host.contents() == before
        assert host.run(providers) == predicted
        assert (host.loaded, host.starts) == ([entry["name"] for entry in providers], starts + 1)
        assert not any(SECRET in text and mode & 0o077 for text, mode in host.contents().values())
        assert (host.run(providers)["changed"], host.calls, host.starts) == (False, 1, starts + 1)
    assert host.contents() == {}


def test_absent_removes_only_what_it_names_and_only_ours(host):
    host.like_eks()
    host.run([provider("a"), provider("b")])
    host.run([{"name": "a"}, {"name": "unknown"}], state="absent")
    assert host.loaded == ["b", "ecr"]
    host.run(None, state="absent")
    assert host.loaded == ["ecr"]


@pytest.mark.parametrize(
    ("theirs", "ours", "names"),
    [
        ("config.yaml", "", ["a", "ecr"]),
        ("config.yaml", "config.yaml", ["a", "ecr"]),
        ("config.d/10.yaml", "", ["a", "ecr"]),
        ("config.d/10.yaml", "config.d/20.json", ["a"]),
    ],
)
def test_a_node_like_eks_keeps_its_providers_and_ends_as_it_began_wherever_a_run_is_cut(host, theirs, ours, names):
    host.like_eks(theirs)
    before, options = host.contents(), {"config_path": ours and f"{host.root}/eks/{ours}"}
    for steps in itertools.count():
        cuts = 0
        for providers, loaded in (([provider(name) for name in names], ["a", "ecr"]), ([], ["ecr"])):
            host.steps_left = steps
            try:
                host.run(providers, **options)
            except Killed:
                cuts += 1
            host.steps_left = None
            host.run(providers, **options)
            assert (host.loaded, host.run(providers, **options)["changed"]) == (loaded, False)
        assert host.contents() == before
        if not cuts:
            break


def test_a_rerun_beside_a_yaml_config_is_one_call_and_follows_its_edits(host):
    host.like_eks()
    host.run([provider("a")])
    assert (host.run([provider("a")])["changed"], host.calls) == (False, 1)
    files.store(files.File(f"{host.root}/eks/new", "theirs", 0o755))
    files.store(files.File(host.found.config_path, their_config("ecr", "new")))
    host.run([provider("a")])
    assert host.loaded == ["a", "ecr", "new"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + their_config("ecr").replace("\n", "\r\n"),
        "\ufeff" + json.dumps(yaml.safe_load(their_config("ecr")), indent="\t"),
        f"# Generated\n---\n{their_config('ecr')}---\n",
        f"{their_config('ecr')}---\n{their_config('unread')}",
    ],
    ids=["windows", "json", "separators", "two documents"],
)
def test_their_config_is_read_as_the_kubelet_reads_it(tmp_path, text):
    (tmp_path / "config").write_bytes(text.encode())
    entries = config_files.entries_at(f"{tmp_path}/config")
    assert entries == yaml.safe_load(their_config("ecr"))["providers"]


def test_options_as_a_survey_gives_them(host):
    host.run([provider("a", matchImages=["a.example.com", "b.example.com"])], kubelet_version="1.34.3")
    as_text = json.dumps(provider("a", matchImages="a.example.com,\nb.example.com", url=""))
    result = host.run(
        as_text, kubelet_version="v1.34.3", state="", bin_dir="", config_path="", probe="a.example.com/x\n"
    )
    assert (result["changed"], [probe["outcome"] for probe in result["probes"]]) == (False, ["ok"])
    with pytest.raises(Failure, match=r"kubelet_version: .*quote it"):
        host.run(as_text, kubelet_version=1.30)


def test_a_program_that_was_there_is_used_and_left(host):
    files.store(files.File(f"{install.PROVIDER_BIN}/ecr-credential-provider", "theirs", 0o755))
    before = host.contents()
    host.run(["ecr"])
    assert host.loaded == ["ecr-credential-provider"]
    host.run([])
    assert host.contents() == before


@pytest.mark.parametrize(
    ("providers", "options", "message"),
    [
        ([provider("a"), "gcp"], {}, "auth-provider-gcp is missing or not executable; give url with checksum, or src"),
        ([provider("a", checksum="0" * 64)], {}, "wrong checksum"),
        ([provider("a")], {"bin_dir": "/nonexistent"}, "unset bin_dir"),
        ([provider("a")], {"config_path": "relative"}, "not an absolute path"),
        (None, {}, "providers is required"),
    ],
)
def test_a_refusal_touches_nothing(host, providers, options, message):
    host.like_eks()
    before = host.contents()
    with pytest.raises(Failure, match=message):
        host.run(providers, **options)
    assert (host.contents(), host.starts) == (before, 0)


def test_without_systemd_the_files_are_written_and_the_flags_are_named(host):
    host.found = host_config.HostConfig()
    assert host.run([provider("a")])["config"]["providers"][0]["env"] == [{"name": "PASSWORD", "value": "(secret)"}]
    assert f"--{FLAGS[0]}={install.ADDED_PROVIDERS}" in host.warnings[0]
    host.run([])
    assert (host.contents(), host.starts) == ({}, 0)


def test_the_sandbox_image_behind_a_provider_is_warned_of(host):
    host.found = replace(host.found, sandbox_image="b.example.com/pause:3")
    host.run([provider("a")])
    assert host.warnings == []
    host.run([provider("b")])
    assert "sandbox image b.example.com/pause:3" in host.warnings[0]


def test_the_probe_reports_a_login_and_fails_for_an_image_without_one(host):
    (outcome,) = host.run([provider("a")], probe=["a.example.com/web:1"])["probes"]
    assert (outcome["outcome"], outcome["username"], outcome["cache_duration"]) == ("ok", "me", "5m")
    with pytest.raises(Failure, match=r"no provider's matchImages matches docker\.io/library/web"):
        host.run([provider("a")], probe=["web"])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('echo "denied: $PASSWORD" >&2; exit 3', r"status 3: denied: \(secret\)$"),
        ('echo "$PASSWORD"', "one JSON object$"),
        ('echo \'{"kind": "Pod"}\'', "with the kind CredentialProviderResponse"),
        (f"{PROGRAM} me | sed s/Registry/registry/", "cacheKeyType other than"),
        (f"{PROGRAM} me | sed s/a.example/b.example/", "no login whose key matches"),
    ],
)
def test_the_probe_says_what_is_wrong_with_an_answer(host, script, message):
    files.store(files.File(f"{install.PROVIDER_BIN}/a", f"#!/bin/sh\n{script}\n", 0o755))
    with pytest.raises(Failure, match=message) as raised:
        host.run([provider("a", src=None)], probe=["a.example.com/web"])
    assert_hidden(f"{raised.value} {raised.value.result}", SECRET)


def test_flags_are_found_in_the_environment_files_of_eks_and_not_in_our_hook():
    text = f"# nodeadm\nNODEADM_KUBELET_ARGS=\"--{FLAGS[0]}=/etc/eks/config.json \\\n--v=2\"\nDIR='/a b'\n"
    environment = {**host_config.variables_in(text), "BOATYARD_PROVIDER_ARGS": "--ours"}
    args = host_config.expanded(
        "kubelet $NODEADM_KUBELET_ARGS --dir=${DIR} $UNSET $BOATYARD_PROVIDER_ARGS", environment
    )
    assert args == ["kubelet", f"--{FLAGS[0]}=/etc/eks/config.json", "--v=2", "--dir=/a b"]


@contextmanager
def serving(content):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_download_is_checked_before_anything_is_installed_and_its_query_stays_hidden(host):
    with serving(PROGRAM.read_bytes()) as address:
        source = {"src": None, "url": f"http://{address}/a?signature={SECRET}"}
        with pytest.raises(Failure, match=f"wrong checksum: http://{address}/a has"):
            host.run([provider("b"), provider("a", **source, checksum="0" * 64)])
        assert host.contents() == {}
        providers = [provider("a", **source, checksum=f"sha256:{binaries.sha256_of(PROGRAM)}")]
        host.run(providers)
    assert (host.loaded, host.run(providers)["changed"]) == (["a"], False)
