"""The forms in which kubeconfigs are written, and what a host without PyYAML does."""

import sys

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._base.libraries import MissingPyYaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.yaml_documents import documents_in_text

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
def test_it_reads_what_pyyaml_reads(form):
    assert documents_in_text(FORMS[form], numbers=False) == [yaml.safe_load(FORMS[form])]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: |\n    one\n  # A comment\n", "one\n"),
        ("a: >\n  one\n\n  two\n", "one\ntwo\n"),
        ("b: &x one\na: *x\n", "one"),
        ("a: 007\n", "007"),
        ("a:\t1.10\n", "1.10"),
    ],
)
def test_blocks_anchors_and_digits_are_read_as_written(text, value):
    assert documents_in_text(text, numbers=False)[0]["a"] == value


def test_only_json_is_read_without_pyyaml(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert documents_in_text('{"a": "one"}') == [{"a": "one"}]
    with pytest.raises(MissingPyYaml, match="python3-yaml"):
        documents_in_text("a: one")


@pytest.mark.parametrize("text", ['a: b\ntoken: "hunter2', "token: [hunter2", "a: b\n  token: hunter2"])
def test_an_error_does_not_quote_the_file(text):
    with pytest.raises(InvalidInput, match="at line") as raised:
        documents_in_text(text)
    assert_hidden(str(raised.value), "hunter2")
