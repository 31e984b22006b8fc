"""Run on a host: signs every leaf there again for a year that ends on a given day, as lab hosts cannot set a clock.

Its argument is the days from today to that day. It reads the CAs' certificates and keys, as a JSON list of pairs, from
standard input.
"""

import base64
import glob
import json
import re
import sys
from datetime import datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

PLACES = ("/etc/kubernetes/**/*.crt", "/etc/kubernetes/*.conf", "/var/lib/kubelet/pki/*.pem", "/root/.kube/config")
KEYS = {
    x509.load_pem_x509_certificate(pem.encode()).subject: serialization.load_pem_private_key(key.encode(), None)
    for pem, key in json.load(sys.stdin)
}
END = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=int(sys.argv[1]))


def expired(match):
    old = x509.load_pem_x509_certificate(match[0].encode())
    if old.subject in KEYS or old.issuer not in KEYS:
        return match[0]
    builder = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), old.serial_number, END - timedelta(365, 300), END, [*old.extensions]
    )
    return builder.sign(KEYS[old.issuer], hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def edited(text):
    text = re.sub(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----\n", expired, text)
    return re.sub(r'(client-certificate-data"?: "?)([\w+/=]+)', embedded, text)


def embedded(match):
    return match[1] + base64.b64encode(edited(base64.b64decode(match[2]).decode()).encode()).decode()


for path in (Path(found) for pattern in PLACES for found in glob.glob(pattern, recursive=True)):
    if (new := edited(path.read_text())) != path.read_text():
        path.write_text(new)
