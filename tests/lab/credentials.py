"""The lab's CA, its services' certificate and its SSH keys. They open nothing outside the lab."""

from pathlib import Path

from . import machine
from .cache import cached
from .processes import call
from .settings import BRIDGE_IP, BRIDGE_IP6, CREDENTIALS, SERVICES_NAME


def _certificate(folder: Path, name: str, extensions: list[str], *signer: str) -> None:
    call(
        *("openssl", "req", "-config", "/dev/null", "-x509", "-days", "3650", "-subj", f"/CN=boatyard lab {name}"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
        *("-keyout", f"{name}.key", "-out", f"{name}.crt", *signer),
        *(word for extension in extensions for word in ("-addext", extension)),
        cwd=folder,
    )


def _build(folder: Path) -> None:
    machine.install("openssl", "openssh-client")
    _certificate(folder, "ca", ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign,cRLSign"])
    names = f"IP:{BRIDGE_IP},IP:{BRIDGE_IP6},DNS:{SERVICES_NAME},IP:127.0.0.1,IP:::1,DNS:localhost"
    extensions = [f"subjectAltName={names}", "keyUsage=critical,digitalSignature", "extendedKeyUsage=serverAuth"]
    _certificate(folder, "server", extensions, "-CA", "ca.crt", "-CAkey", "ca.key")
    for key in ("user", "host"):
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", folder / key)
    (folder / "known_hosts").write_text("* " + (folder / "host.pub").read_text())


def ensure_credentials() -> Path:
    return cached(CREDENTIALS.name, _build)
