"""A real API server with no controllers and no nodes; tests write what those would."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import urllib3

from tests import lab

from .servers import free_port, listens, running

ADMIN_TOKEN = "token-of-the-admin"
READER_TOKEN = "token-of-the-reader"


class Cluster:
    def __init__(self, port: int, etcd_url: str) -> None:
        self.etcd_url = etcd_url
        self.url = f"https://127.0.0.1:{port}"
        self._http = urllib3.PoolManager(ca_certs=str(lab.CA_CERT), retries=False)

    def request(self, method: str, path: str, body: dict | None = None) -> urllib3.HTTPResponse:
        media_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": media_type}
        return self._http.request(method, self.url + path, body=body and json.dumps(body), headers=headers)

    def change(self, method: str, path: str, body: dict) -> None:
        response = self.request(method, path, body)
        assert response.status in (200, 201), response.data

    def create(self, api: str, namespace: str, resource: str, name: str, **fields) -> None:
        metadata = {"name": name, **fields.pop("metadata", {})}
        self.change("POST", f"{api}/namespaces/{namespace}/{resource}", {"metadata": metadata, **fields})

    def pod(self, namespace: str, name: str, image: str, image_id: str = "", **spec) -> None:
        self.create("/api/v1", namespace, "pods", name, spec={"containers": [{"name": "main", "image": image}], **spec})
        if image_id:
            status = {"containerStatuses": [{"name": "main", "image": image, "imageID": image_id}]}
            self.change("PATCH", f"/api/v1/namespaces/{namespace}/pods/{name}/status", {"status": status})

    def pull_secret(self, namespace: str, name: str, host: str, username: str, password: str) -> None:
        auth = base64.b64encode(f"{username}:{password}".encode()).decode()
        data = {".dockerconfigjson": json.dumps({"auths": {host: {"auth": auth}}})}
        self.create("/api/v1", namespace, "secrets", name, type="kubernetes.io/dockerconfigjson", stringData=data)

    def kubeconfig(self, token: str = ADMIN_TOKEN, namespace: str = "default") -> dict:
        cluster = {
            "server": self.url,
            "certificate-authority-data": base64.b64encode(lab.CA_CERT.read_bytes()).decode(),
        }
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "web",
            "clusters": [{"name": "web", "cluster": cluster}],
            "users": [{"name": "web", "user": {"token": token}}],
            "contexts": [{"name": "web", "context": {"cluster": "web", "user": "web", "namespace": namespace}}],
        }

    def is_ready(self) -> bool:
        with suppress(urllib3.exceptions.HTTPError):
            return self.request("GET", "/readyz").status == 200
        return False


@contextmanager
def api_server(folder: Path, flags: dict | None = None) -> Iterator[Cluster]:
    client, peer, port = free_port(), free_port(), free_port()
    etcd_url, peer_url = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
    (folder / "tokens").write_text(f"{ADMIN_TOKEN},admin,1,system:masters\n{READER_TOKEN},reader,2\n")
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": etcd_url,
        "advertise-client-urls": etcd_url,
        "listen-peer-urls": peer_url,
        "initial-advertise-peer-urls": peer_url,
        "initial-cluster": f"default={peer_url}",
        "unsafe-no-fsync": "true",
    }
    server = {
        "etcd-servers": etcd_url,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": lab.SERVER_CERT,
        "tls-private-key-file": lab.SERVER_KEY,
        "token-auth-file": folder / "tokens",
        "authorization-mode": "RBAC",
        "service-account-issuer": "test",
        "service-account-key-file": lab.SERVER_CERT,
        "service-account-signing-key-file": lab.SERVER_KEY,
        "service-cluster-ip-range": "10.0.0.0/24",
        "disable-admission-plugins": "ServiceAccount",
        "feature-gates": "ImageVolume=true",
        **(flags or {}),
    }
    cluster = Cluster(port, etcd_url)
    with (
        running(_command("etcd", etcd), folder / "etcd.log", lambda: listens(client)),
        running(_command("kube-apiserver", server), folder / "apiserver.log", cluster.is_ready),
    ):
        yield cluster


def _command(program: str, flags: dict) -> list:
    return [lab.tool(program), *(f"--{name}={value}" for name, value in flags.items())]
