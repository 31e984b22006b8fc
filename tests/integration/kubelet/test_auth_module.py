"""The module and the timer's program against a TLS server on loopback that holds one ConfigMap."""

import base64
import json
import os
import select
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._agents import client_ca_refresher, packer
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.auth import client_ca, refresh
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.auth.request import ConfigMap, Request
from ansible_collections.boatyard.kube.plugins.module_utils._pki import x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import Certificate

from tests.leaks import assert_hidden

TOKEN = "secret-bearer-token"
KEY_PEM = x509.new_key("ecdsa-p256")
KEY = x509.load_key(KEY_PEM)
CA, OTHER = (x509.new_authority(name, KEY, 2) for name in ("cluster", "other"))
_WANTED = Certificate("both", "both", ["client", "server"], sans=["127.0.0.1", "api.test"])
LEAF = x509.sign(_WANTED, x509.new_request(_WANTED, KEY), x509.load_certificate(CA), KEY)
CONFIGMAP = ConfigMap("space", "clients", "client-ca-file")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def printing(status):
    arguments = ["-c", "import os; print(os.environ['ANSWER'])"]
    env = [{"name": "ANSWER", "value": json.dumps({"status": status})}]
    return {"exec": {"command": sys.executable, "args": arguments, "env": env}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        known = self.connection.getpeercert() or self.headers["Authorization"] == f"Bearer {TOKEN}"
        exists = self.path.removeprefix("/prefix") == "/api/v1/namespaces/space/configmaps/clients"
        self.send_response(401 if not known else 200 if exists else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"data": self.server.data, "message": "Unauthorized"}).encode())

    def log_message(self, *_):
        pass


class Tunnel(Handler):
    def do_CONNECT(self):
        self.server.seen = (self.path, self.headers["Proxy-Authorization"])
        self.send_response(200)
        self.end_headers()
        with socket.create_connection(self.server.upstream) as upstream:
            peers = {self.connection: upstream, upstream: self.connection}
            while data := (ready := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[ready].sendall(data)


@pytest.fixture
def api(tmp_path):
    for name, content in {"ca.crt": CA, "leaf.crt": LEAF, "leaf.key": KEY_PEM, "token": f"{TOKEN}\n"}.items():
        (tmp_path / name).write_text(content)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=CA)
    context.load_cert_chain(tmp_path / "leaf.crt", tmp_path / "leaf.key")
    context.verify_mode = ssl.CERT_OPTIONAL
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.data = {"client-ca-file": CA + OTHER}

    def kubeconfig(user, prefix="", **cluster):
        cluster = {"server": f"https://127.0.0.1:{server.server_port}{prefix}", **cluster}
        config = {
            "clusters": [{"name": "c", "cluster": {"certificate-authority": "ca.crt", **cluster}}],
            "users": [{"name": "u", "user": user}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (tmp_path / "config").write_text("\ufeff" + yaml.safe_dump(config, width=10000), newline="\r\n")
        return str(tmp_path / "config")

    server.kubeconfig = kubeconfig
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


USERS = {
    "token": {"token": TOKEN},
    "token file": {"tokenFile": "token"},
    "certificate files": {"client-certificate": "leaf.crt", "client-key": "leaf.key"},
    "embedded": {"client-certificate-data": encoded(LEAF), "client-key-data": encoded(KEY_PEM)},
    "one PEM for both": {
        "client-certificate-data": encoded(LEAF + KEY_PEM),
        "client-key-data": encoded(LEAF + KEY_PEM),
    },
    "saved on Windows": {
        "client-certificate-data": encoded("\ufeff" + LEAF.replace("\n", "\r\n")),
        "client-key-data": encoded("\ufeff" + KEY_PEM.replace("\n", "\r\n")),
    },
    "exec token": printing({"token": TOKEN}),
    "exec certificate": printing({"clientCertificateData": LEAF, "clientKeyData": KEY_PEM}),
}


@pytest.mark.parametrize("user", USERS)
def test_every_kind_of_credential_reads_the_configmap(api, user):
    request = Request(api.kubeconfig(USERS[user]), configmap=CONFIGMAP, data=CA)
    found = client_ca.resolve(request)
    assert (found.source, found.pem) == ("configmap", CA + OTHER)


def test_a_proxy_is_used(api):
    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.upstream = api.server_address
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        config = api.kubeconfig(USERS["token"], **{"proxy-url": f"http://me:p%40ss@127.0.0.1:{proxy.server_port}"})
        assert client_ca.resolve(Request(config, configmap=CONFIGMAP)).pem == CA + OTHER
        assert proxy.seen == (f"127.0.0.1:{api.server_port}", f"Basic {encoded('me:p@ss')}")


def test_a_path_prefix_and_the_servers_name_are_honoured(api):
    config = api.kubeconfig(USERS["token"], "/prefix", **{"tls-server-name": "api.test"})
    assert client_ca.resolve(Request(config, configmap=CONFIGMAP)).warnings == []
    with pytest.raises(Failure, match=r"not valid for 'other\.test'"):
        client_ca.resolve(Request(api.kubeconfig({}, **{"tls-server-name": "other.test"}), configmap=CONFIGMAP))
    config = api.kubeconfig(USERS["token"], **{"tls-server-name": "other.test", "insecure-skip-tls-verify": True})
    assert "insecure-skip-tls-verify" in client_ca.resolve(Request(config, configmap=CONFIGMAP)).warnings[0]


@pytest.mark.parametrize(
    ("user", "configmap", "message"),
    [
        ({"token": "wrong"}, CONFIGMAP, "cannot read ConfigMap space/clients.*Unauthorized"),
        (USERS["token"], ConfigMap("space", "absent", "a"), "does not exist"),
        (USERS["token"], ConfigMap("space", "clients", "client-ca"), "did you mean client-ca-file"),
        ({"client-certificate": "leaf.crt"}, CONFIGMAP, "damaged or no pair"),
        ({"exec": {"command": "./absent"}}, CONFIGMAP, "is not installed"),
        (printing({}), CONFIGMAP, "printed no ExecCredential"),
    ],
)
def test_a_configmap_that_fails_is_no_reason_to_use_the_data(api, user, configmap, message):
    with pytest.raises(Failure, match=message):
        client_ca.resolve(Request(api.kubeconfig(user), configmap=configmap, data=CA))


def test_the_timer_follows_and_keeps_the_last_good_ca(api, tmp_path, monkeypatch):
    dest, record = tmp_path / "clients.crt", tmp_path / "record.json"
    request = Request(api.kubeconfig(USERS["token"]), configmap=CONFIGMAP, dest=str(dest))
    record.write_text(codec.dumps(refresh.Record(request=request)))
    monkeypatch.setattr(refresh.paths, "STATE", str(tmp_path))
    assert refresh.refresh(str(record))
    assert refresh.refresh(str(record)) == []

    api.data["requestheader-client-ca-file"] = OTHER
    (tmp_path / "refresher.py").write_text(packer.pack(client_ca_refresher))
    command = [sys.executable, "-I", tmp_path / "refresher.py", record]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, dest.read_text()) == (1, CA + OTHER)
    assert done.stderr.startswith("<3>the last good client CA stays")
    assert "front-proxy CA" in done.stderr


def test_the_module_reports_changes_and_shows_no_secret(api, tmp_path):
    options = {"client_ca_configmap": {"namespace": "space", "name": "clients"}, "dest": str(tmp_path / "clients.crt")}
    tasks = [
        {"boatyard.kube.kubelet_auth": options, "register": "first"},
        {"boatyard.kube.kubelet_auth": options, "register": "again"},
        {
            "boatyard.kube.kubelet_auth": {"client_ca_data": "{{ lookup('file', key_file) }}"},
            "register": "pasted",
            "ignore_errors": True,
        },
        {"assert": {"that": ["first is changed", "again is not changed", "'private key' in pasted.msg"]}},
        {"assert": {"that": ["again.source == 'configmap'", "again.fingerprints | length == 2"]}},
    ]
    (tmp_path / "play.yml").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}], indent=1)
    )
    env = {**os.environ, "KUBECONFIG": api.kubeconfig({**USERS["token"], **USERS["embedded"]})}
    command = ["ansible-playbook", "-vvv", "--diff", "-e", f"key_file={tmp_path}/leaf.key", tmp_path / "play.yml"]
    done = subprocess.run(command, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    for secret in (TOKEN, KEY_PEM.splitlines()[1], encoded(KEY_PEM)[60:100]):
        assert_hidden(done.stdout + done.stderr, secret)
