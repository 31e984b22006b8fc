import hashlib
import http.server
import io
import os
import tarfile
import threading
import urllib.request
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host import artifacts
from ansible_collections.boatyard.kube.plugins.module_utils._host.artifacts import Artifact, ArtifactsSpec, Downloads
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import HEADER, Changes, File
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall

HASH = "ab" * 32


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        cut = self.server.cuts.pop() if self.server.cuts else None
        self.wfile.write((content or b"")[:cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setattr(artifacts.time, "sleep", lambda _: None)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.asked, server.cuts = {}, [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def install(mirror, artifact):
    changes = Changes(False)
    artifacts.install(Downloads([artifact], f"http://127.0.0.1:{mirror.server_port}"), changes)
    return changes.result()["changed"]


def published(mirror, tmp_path, name, content):
    mirror.files[f"/maker/{name}"] = content
    mirror.files["/maker/SUMS"] = f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()
    return Artifact(f"maker/{name}", "maker/SUMS", "", str(tmp_path / "1.0"), ["tool"])


@pytest.mark.parametrize(
    "listing",
    [
        HASH,
        f"\ufeff{HASH.upper()}\r\n",
        f"{'cd' * 32}  other\n{HASH} *./dist/tool\n",
        f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{HASH}  tool\n-----BEGIN PGP SIGNATURE-----\n",
    ],
)
def test_each_makers_checksum_file(listing):
    assert artifacts.checksum_in(listing, "tool") == HASH


def test_a_cut_download_is_retried_and_a_rerun_asks_nothing(mirror, tmp_path):
    artifact = published(mirror, tmp_path, "tool", b"program")
    mirror.cuts = [3, None]
    assert install(mirror, artifact)
    assert (tmp_path / "1.0/bin/tool").read_bytes() == b"program"
    mirror.asked.clear()
    assert (install(mirror, artifact), mirror.asked) == (False, [])


def test_a_download_goes_on_while_another_thread_is_ending_its_imports(mirror, tmp_path, monkeypatch):
    # Python lets other threads use a new module before it makes it an attribute of its package.
    monkeypatch.delattr(urllib, "request")
    monkeypatch.delattr(urllib, "error")
    mirror.cuts = [3, None]
    assert install(mirror, published(mirror, tmp_path, "tool", b"program"))


def test_a_truncated_program_is_installed_again(mirror, tmp_path):
    artifact = published(mirror, tmp_path, "tool", b"program")
    install(mirror, artifact)
    (tmp_path / "1.0/bin/tool").write_bytes(b"pro")
    assert install(mirror, artifact)
    assert (tmp_path / "1.0/bin/tool").read_bytes() == b"program"


@pytest.mark.parametrize("receipt", ["", "[]", "null"])
def test_a_receipt_that_cannot_be_read_only_causes_a_download(mirror, tmp_path, receipt):
    artifact = published(mirror, tmp_path, "tool", b"program")
    install(mirror, artifact)
    (tmp_path / "1.0/.tool.json").write_text(receipt)
    assert install(mirror, artifact)


def test_a_wrong_checksum_installs_nothing(mirror, tmp_path):
    with pytest.raises(Failure, match="wrong checksum for maker/tool"):
        install(mirror, replace(published(mirror, tmp_path, "tool", b"program"), sha256=HASH))
    assert not (tmp_path / "1.0").exists()


def test_a_missing_file_is_asked_for_once(mirror, tmp_path):
    with pytest.raises(Failure, match=r"maker/SUMS: HTTP Error 404"):
        install(mirror, Artifact("maker/tool", "maker/SUMS", "", str(tmp_path), ["tool"]))
    assert mirror.asked == ["/maker/SUMS"]


def test_an_archive_decides_no_path(mirror, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in ("../../escape", "../../tool"):
            archive.addfile(tarfile.TarInfo(name))
    install(mirror, published(mirror, tmp_path, "all.tgz", packed.getvalue()))
    written = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file())
    assert written == ["1.0/.all.tgz.json", "1.0/bin/tool"]


@pytest.fixture
def prepare(mirror, tmp_path, monkeypatch):
    """Runs the module for an optional tool with a link and a config. Returns whether it changed, and its warnings."""
    monkeypatch.setattr(paths, "STATE", str(tmp_path / "state"))
    tool = replace(published(mirror, tmp_path, "tool", b"program"), optional=True)
    links, config = {str(tmp_path / "link"): tool.program("tool")}, File(str(tmp_path / "config"), HEADER)
    (tmp_path / "config").write_text("someone else's")
    downloads = Downloads([tool], f"http://127.0.0.1:{mirror.server_port}")
    spec = codec.dumps(ArtifactsSpec(downloads, [], "apt", links=links, command_files=[config]))

    def run(check_mode=False):
        warnings = []
        return artifacts.run(ModuleCall({"spec": spec}, check_mode, False, warnings.append))["changed"], warnings

    return run


def test_an_optional_tool_that_a_mirror_lacks_is_asked_for_once_a_day_and_in_silence(prepare, mirror, tmp_path):
    content = mirror.files.pop("/maker/tool")
    assert [prepare(check_mode=True), prepare(), prepare(), prepare(check_mode=True)] == [(False, [])] * 4
    assert mirror.asked == ["/maker/tool"] * 2
    assert not (tmp_path / "link").is_symlink()

    mirror.files["/maker/tool"] = content
    os.utime(tmp_path / "state/applied/no-tool", (0, 0))
    assert [prepare(check_mode=True), prepare(), prepare()] == [(True, []), (True, []), (False, [])]
    assert (tmp_path / "link").read_bytes() == content


def test_an_optional_tool_with_a_wrong_checksum_is_left_out_with_one_warning(prepare, mirror, tmp_path):
    mirror.files["/maker/tool"] = b"<html>"
    changed, [warning] = prepare()
    assert (changed, "wrong checksum" in warning, (tmp_path / "1.0").exists()) == (False, True, False)
    assert prepare() == (False, [])


def test_a_tools_config_is_written_unless_it_is_someone_elses(prepare, tmp_path):
    prepare()
    assert (tmp_path / "config").read_text() == "someone else's"
    (tmp_path / "config").unlink()
    assert prepare() == (True, [])
    assert (tmp_path / "config").read_text() == HEADER
