"""What a playbook has handed to its caller with `set_stats`."""

import json
import re

SHOWN = {"ANSIBLE_SHOW_CUSTOM_STATS": "1"}


def published(output):
    """`output` is of a run with SHOWN in its environment."""
    return json.loads(re.search(r"^\tRUN: (.*)", output, re.M)[1])
