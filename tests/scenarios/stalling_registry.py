"""The lab's registry behind a login, with one blob whose downloads stop half way until a test lets them go on."""

import base64
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

from tests import lab

USERNAME, PASSWORD = "exporter", "exporter-password"
_LOGIN = "Basic " + base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()


class StallingRegistry(ThreadingHTTPServer):
    def __init__(self, digest):
        super().__init__((lab.BRIDGE_IP, 0), _Handler)
        self.host, self.digest = f"{lab.BRIDGE_IP}:{self.server_port}", digest
        self.released = threading.Event()
        # The address of the client, for each download of the blob and for all requests.
        self.downloads, self.clients = [], set()
        self.registry = urllib3.PoolManager(ca_certs=str(lab.CA_CERT), maxsize=20)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.clients.add(self.client_address[0])
        if self.headers["Authorization"] != _LOGIN:
            self._begin(401, {"WWW-Authenticate": 'Basic realm="lab"', "Content-Length": "0"})
            return
        passed = {name: self.headers[name] for name in ("Accept", "Range") if name in self.headers}
        answer = server.registry.request(self.command, lab.REGISTRY_URL + self.path, headers=passed)
        with suppress(ConnectionError):
            self._begin(answer.status, answer.headers)
            half = len(answer.data) // 2
            self.wfile.write(answer.data[:half])
            if self.command == "GET" and self.path.endswith(server.digest):
                server.downloads.append(self.client_address[0])
                server.released.wait()
            self.wfile.write(answer.data[half:])

    def do_HEAD(self):
        self.do_GET()

    def _begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
