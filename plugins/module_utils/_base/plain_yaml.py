"""Reads JSON, and the YAML that kubeconfigs are written in, on hosts that have no YAML library."""

from __future__ import annotations

import importlib
import json
import re
from typing import Any

from .errors import InvalidInput

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_KEY = re.compile(rf"""({_QUOTED}|[^\s"'\[{{#&*!|>][^#]*?)[ \t]*:(?:[ \t]+|$)""")
_ITEM = re.compile(r"-(?: +|$)")
_FLOW_TOKEN = re.compile(rf"""\s*(?:#[^\n]*|({_QUOTED}|[\[\]{{}},:]|(?:[^\s\[\]{{}},:]|:(?=[^\s,])| +(?=[^\s#]))+))""")
_WORDS = {"": None, "~": None, "null": None, "true": True, "yes": True, "false": False, "no": False}


def load(text: str) -> Any:
    """An error names a line and never quotes it, since it may hold a secret."""
    text = text.lstrip("\ufeff")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        reader = _Reader(text)
    try:
        return reader.document()
    except (ValueError, IndexError, RecursionError):
        line = min(reader.at + 1, len(reader.lines))
    try:
        yaml = importlib.import_module("yaml")
    except ImportError:
        raise InvalidInput(
            f"near line {line} it is not valid YAML, or has anchors or tags, which need PyYAML"
        ) from None
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InvalidInput(f"near line {line} it is neither YAML nor JSON") from None


class _Reader:
    """Raises ValueError for what it does not know. Numbers stay text."""

    def __init__(self, text: str) -> None:
        self.lines = [line.rstrip() for line in text.splitlines()]
        self.at = 0

    def document(self) -> Any:
        if self._indent() == 0 and re.fullmatch(r"---(\s+#.*)?", self.lines[self.at]):
            self.at += 1
        value = self._node(-1)
        while self._indent() == 0 and self.lines[self.at] in ("---", "..."):
            self.at += 1
        if self._indent() >= 0:
            raise ValueError
        return value

    def _indent(self) -> int:
        """Moves to the next line with content. -1 at the end."""
        while self.at < len(self.lines) and self.lines[self.at].lstrip()[:1] in ("", "#"):
            self.at += 1
        return _depth(self.lines[self.at]) if self.at < len(self.lines) else -1

    def _node(self, parent: int) -> Any:
        indent = self._indent()
        if indent <= parent:
            return None
        if _ITEM.match(self.lines[self.at], indent):
            return self._sequence(indent)
        if _KEY.match(self.lines[self.at], indent):
            return self._mapping(indent)
        return self._value(self.lines[self.at][indent:], parent)

    def _sequence(self, indent: int) -> list[Any]:
        items = []
        while self._indent() == indent and _ITEM.match(self.lines[self.at], indent):
            self.lines[self.at] = self.lines[self.at].replace("-", " ", 1)
            items.append(self._node(indent))
        return items

    def _mapping(self, indent: int) -> dict[str, Any]:
        entries = {}
        while self._indent() == indent and (key := _KEY.match(self.lines[self.at], indent)):
            name, rest = str(_scalar(key[1])), self.lines[self.at][key.end() :]
            if rest[:1] not in ("", "#"):
                entries[name] = self._value(rest, indent)
                continue
            self.at += 1
            # A key's list may stand at the key's own depth.
            listed = self._indent() == indent and _ITEM.match(self.lines[self.at], indent)
            entries[name] = self._sequence(indent) if listed else self._node(indent)
        return entries

    def _value(self, first: str, parent: int) -> Any:
        end = self.at + 1
        while end < len(self.lines) and (not self.lines[end] or _depth(self.lines[end]) > parent):
            end += 1
        value = _inline(first, self.lines[self.at + 1 : end])
        self.at = end
        return value


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _inline(first: str, more: list[str]) -> Any:
    if block := re.fullmatch(r"([|>])([-+]?)(\s+#.*)?", first):
        margin = next((_depth(line) for line in more if line), 0)
        text = ("\n" if block[1] == "|" else " ").join(line[margin:] for line in more).rstrip()
        return text if block[2] == "-" else text + "\n"
    lines = [first, *(line.strip() for line in more if line)]
    if first[0] in "[{":
        tokens = [token.strip() for token in _FLOW_TOKEN.findall("\n".join(lines)) if token][::-1]
        value = _flow(tokens)
        if tokens:
            raise ValueError
        return value
    # A line break folds into a space, unless empty lines follow it.
    folded = re.sub(r"\n(\n*)", lambda breaks: breaks[1] or " ", "\n".join([first, *map(str.strip, more)]).strip())
    if quoted := re.fullmatch(rf"({_QUOTED})(\s+#.*)?", folded, re.S):
        return _scalar(quoted[1])
    plain = " ".join(re.sub(r"(^|\s)#.*", "", line) for line in lines).strip()
    if ": " in plain or plain.endswith(":"):
        raise ValueError
    return _scalar(plain)


def _flow(tokens: list[str]) -> Any:
    token = tokens.pop()
    if token not in ("[", "{"):
        return _scalar(token)
    items, closing = [], "]" if token == "[" else "}"
    while tokens[-1] != closing:
        item = _flow(tokens)
        if token == "{" and tokens.pop() != ":":
            raise ValueError
        items.append((str(item), _flow(tokens)) if token == "{" else item)
        if tokens[-1] != closing and tokens.pop() != ",":
            raise ValueError
    tokens.pop()
    return items if token == "[" else dict(items)


def _scalar(word: str) -> Any:
    if re.fullmatch(_QUOTED, word):
        return json.loads(word, strict=False) if word[0] == '"' else word[1:-1].replace("''", "'")
    if word.startswith(tuple("&*!|>%@`\"']},\t")):
        raise ValueError
    return _WORDS.get(word.lower(), word)
