"""The search for secrets finds what it is there to find."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import leaks

SECRETS = st.text(st.characters(codec="utf-8"), min_size=6, max_size=40)


def b64(text):
    return base64.b64encode(text.encode()).decode()


def folded(text):
    return base64.encodebytes(text.encode()).decode()


ENCODINGS = {
    "plain": str,
    "json": json.dumps,
    "hex": lambda text: text.encode().hex(),
    "base64": b64,
    "url-safe base64": lambda text: base64.urlsafe_b64encode(text.encode()).decode(),
    "folded base64": folded,
    "folded base64 in json": lambda text: json.dumps(folded(text)),
    "base64 twice": lambda text: b64("data: " + b64(text)),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(secret=SECRETS, before=st.text("ab ", max_size=80), after=st.text("ab ", max_size=4))
def test_a_secret_is_found_wherever_it_stands(encoding, secret, before, after):
    assert secret in leaks.found(ENCODINGS[encoding](before + secret + after), secret)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kind", ["", "EC ", "RSA ", "OPENSSH "])
def test_a_private_key_is_found_unasked_and_a_certificate_is_not(encoding, kind):
    encode = ENCODINGS[encoding]
    leaks.assert_hidden(encode("-----BEGIN CERTIFICATE-----\nYQ==\n"), "another secret")
    with pytest.raises(AssertionError, match="PRIVATE KEY"):
        leaks.assert_hidden(encode(f"-----BEGIN {kind}PRIVATE KEY-----\nYQ==\n"))


def test_an_empty_text_proves_nothing():
    with pytest.raises(AssertionError, match="nothing to search"):
        leaks.assert_hidden("\n", "a secret")
