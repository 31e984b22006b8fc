"""A small OIDC issuer on the lab's bridge. It also collects audit events and answers as a webhook authorizer."""

import base64
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests import lab


def _encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class IdentityProvider:
    def __init__(self, address=lab.BRIDGE_IP):
        self.key = rsa.generate_private_key(65537, 2048)
        # Each audit event comes with the header Authorization of its request.
        self.events = []
        # The webhook authorizer allows these users everything, and has no opinion of others.
        self.allowed = set()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(lab.SERVER_CERT, lab.SERVER_KEY)
        self._server = ThreadingHTTPServer((address, 0), _Handler)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self._server.provider, self._server.handle_error = self, lambda *_: None
        self.url = f"https://{address}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def token(self, user, *groups, audience="kubernetes"):
        claims = {"iss": self.url, "aud": audience, "sub": user, "groups": groups, "exp": int(time.time()) + 3600}
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
        return f"{signed}.{_encoded(self.key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"

    def document(self, path):
        modulus = _encoded(self.key.public_key().public_numbers().n.to_bytes(256, "big"))
        return {
            "/.well-known/openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "/keys": {"keys": [{"kty": "RSA", "alg": "RS256", "use": "sig", "kid": "1", "n": modulus, "e": "AQAB"}]},
        }.get(path)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self.server.provider.document(self.path))

    def do_POST(self):
        provider, body = self.server.provider, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if body["kind"] == "SubjectAccessReview":
            self._answer({**body, "status": {"allowed": body["spec"].get("user") in provider.allowed}})
        else:
            provider.events += [(self.headers["Authorization"], event) for event in body["items"]]
            self._answer({})

    def _answer(self, document):
        body = json.dumps(document).encode()
        self.send_response(404 if document is None else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
