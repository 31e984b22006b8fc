"""Finds a secret in a text, also where it is encoded."""

import base64
import json
import re
from urllib.parse import quote

# Ends the first and the last line of every private key in PEM.
PRIVATE_KEY = "PRIVATE KEY-----"
_LINE_BREAK = re.compile(r"(?:\r?\n|\\+[rn]) *")


def _in_base64(text):
    """The characters that stand for `text` alone, at each of the three places where it can begin in a longer text."""
    for offset in range(3):
        padded = bytes(offset) + text.encode()
        yield base64.b64encode(padded).decode()[(0, 2, 3)[offset] : len(padded) * 4 // 3]


def forms(secret):
    """Base64 is applied twice too, as when a kubeconfig that embeds a key is kept in a Secret."""
    assert len(secret) >= 6, "a shorter secret would be found by chance"
    once = set(_in_base64(secret))
    twice = {form for encoded in once for form in _in_base64(encoded)}
    url_safe = {form.replace("+", "-").replace("/", "_") for form in once}
    return {secret, json.dumps(secret)[1:-1], quote(secret, safe=""), secret.encode().hex()} | once | twice | url_safe


def line_of(key):
    """A line from the secret part of a key in PEM. An RSA key's first lines are also in its certificate."""
    lines = key.splitlines()
    return lines[len(lines) // 2]


def found(text, *secrets):
    """Those of the secrets that the text holds. Private keys are always looked for."""
    # Base64 is often folded into lines.
    searched = text + _LINE_BREAK.sub("", text)
    return [secret for secret in (PRIVATE_KEY, *secrets) if any(form in searched for form in forms(secret))]


def assert_hidden(text, *secrets):
    assert text.strip(), "there is nothing to search"
    leaked = found(text, *secrets)
    assert not leaked, f"the text holds {leaked}"
