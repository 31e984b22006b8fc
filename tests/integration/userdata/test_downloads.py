"""The functions of the first boot's script, in real bash with real curl."""

import hashlib
import http.server
import io
import subprocess
import tarfile
import threading

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.script import FUNCTIONS

from tests import leaks

PROGRAM = b"the program"
SUM = hashlib.sha256(PROGRAM).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answers = self.server.answers.get(self.path, [None])
        content = answers.pop(0) if len(answers) > 1 else answers[0]
        self.send_response(503 if content is None else 200)
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def release(tmp_path):
    def run(answers, arguments, arch="amd64"):
        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            server.answers, server.asked = answers, []
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            start = f"set -euo pipefail; sleep() {{ :; }}; arch={arch} mirror=http://u:hunter2@127.0.0.1:{server.server_port}"
            code = f"export no_proxy=127.0.0.1; {start}\n{FUNCTIONS}\nrelease out {arguments}"
            done = subprocess.run(["bash"], input=code, cwd=tmp_path, capture_output=True, text=True, check=False)
            server.shutdown()
        assert leaks.found(done.stdout + done.stderr, "hunter2") == []
        installed = {path.name: path.read_bytes() for path in tmp_path.glob("out/bin/*")}
        return done, installed, server.asked

    return run


@pytest.mark.parametrize(
    "listing",
    [
        SUM,
        f"{SUM.upper()}\r\n",
        f"{'0' * 64}  a.amd64\n{SUM} *dist/a.arm64\n",
        f"-----BEGIN PGP\n\n{SUM}  a.arm64\niQ\n",
    ],
)
def test_the_makers_lists_are_read_for_the_machines_architecture(release, listing):
    answers = {"/v1/a.arm64": [None, b"cut", PROGRAM], "/v1/sums-arm64": [None, listing.encode()]}
    done, installed, _ = release(answers, f"v1/a.amd64 sums-amd64 {'0' * 64} '' a", "arm64")
    assert (done.returncode, installed) == (0, {"a": PROGRAM})


@pytest.mark.parametrize("answer", [None, b"another program"])
def test_a_bad_download_is_tried_six_times_and_never_installed(release, answer):
    done, installed, asked = release({"/a": [answer]}, f"a '' {SUM} '' a")
    assert (done.returncode, installed, len(asked)) == (1, {}, 6)
    assert f"cannot get a with SHA-256 {SUM}" in done.stderr


def test_a_list_without_the_file_stops_it(release):
    done, installed, _ = release({"/v1/a": [PROGRAM], "/v1/sums": [f"{SUM}  b\n".encode()]}, "v1/a sums '' '' a")
    assert ("cannot get the sum of v1/a" in done.stderr, installed) == (True, {})


def test_only_the_named_programs_leave_an_archive(release):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in ("bin/a", "bin/b"):
            member = tarfile.TarInfo(name)
            member.size = len(PROGRAM)
            archive.addfile(member, io.BytesIO(PROGRAM))
    answers, digest = {"/a.tgz": [packed.getvalue()]}, hashlib.sha256(packed.getvalue()).hexdigest()
    assert release(answers, f"a.tgz '' {digest} '' a")[1] == {"a": PROGRAM}
    assert release(answers, f"a.tgz '' {digest} '' c")[0].returncode == 1
