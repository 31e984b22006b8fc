"""The YAML reader agrees with PyYAML, and works without it."""

import sys

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base import plain_yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput

from tests.leaks import assert_hidden

BY_HAND = """\
---
# A comment
apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: QUJD==
    server: https://[fd00::1]:6443  # another
    insecure-skip-tls-verify: false
  name: arn:aws:eks:eu-west-1:1:cluster/a
contexts:
  - context: {cluster: "arn:aws:eks:eu-west-1:1:cluster/a", user: system:node:a, extensions: []}

    name: 'it''s'
current-context: "it's"
preferences: {}
users:
-   name: system:node:a
    user:
      token: >-
        a.b#c
      exec:
        args:
        - --region
        - "a: b"
        - --url=https://a/b
        env: null
        installHint: Install it by following
          https://example.org/how
        note: |
          one
            two: # three
        more: [a b, 'c, d',
          e]
"""
PARSED = yaml.safe_load(BY_HAND)
FORMS = {
    "by hand": BY_HAND,
    "windows": "\ufeff" + BY_HAND.replace("\n", "\r\n"),
    "block": yaml.safe_dump(PARSED, width=1000),
    "quoted": yaml.safe_dump(PARSED, default_style='"', width=1000).replace("!!bool ", "").replace("!!null ", ""),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_reads_what_pyyaml_reads(form, monkeypatch):
    expected = yaml.safe_load(FORMS[form])
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert plain_yaml.load(FORMS[form]) == expected


def test_anchors_need_pyyaml(monkeypatch):
    text = "a: &x one\nb: *x\n"
    assert plain_yaml.load(text) == {"a": "one", "b": "one"}
    monkeypatch.setitem(sys.modules, "yaml", None)
    with pytest.raises(InvalidInput, match=r"line 1 .* need PyYAML"):
        plain_yaml.load(text)


@pytest.mark.parametrize("text", ['a: b\ntoken: "hunter2', "token: [hunter2", "a: b\n  token: hunter2"])
def test_an_error_does_not_quote_the_file(text):
    with pytest.raises(InvalidInput, match="near line") as raised:
        plain_yaml.load(text)
    assert_hidden(str(raised.value), "hunter2")
