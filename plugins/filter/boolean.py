from __future__ import annotations

DOCUMENTATION = """
name: boolean
short_description: Read a variable as the collection's modules read a boolean
version_added: 0.2.0
author: The boatyard.kube maintainers
description:
  - Takes V(true), V(yes), V(on), V(1), V(t), V(y) and their opposites, in any case, and fails for anything else.
positional: name, default
options:
  _input:
    description: The value.
    type: raw
    required: true
  name:
    description: The variable's name, for the error.
    type: str
    required: true
  default:
    description: What null and the empty answer of a survey stand for.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Show whether a reset is confirmed
  ansible.builtin.debug:
    msg: "{{ reset_confirm | default('') | boatyard.kube.boolean('reset_confirm') }}"
"""

RETURN = """
_value:
  description: True or false.
  type: bool
"""

from collections.abc import Callable

from ansible.errors import AnsibleError

from ..module_utils._base import values
from ..module_utils._base.errors import InvalidInput


def boolean(value: object, name: str, default: bool = False) -> bool:
    try:
        return default if values.is_unset(value) else values.boolean(values.plain(value))
    except InvalidInput as error:
        raise AnsibleError(f"{name}: {error}") from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., bool]]:
        return {"boolean": boolean}
