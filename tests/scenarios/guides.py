"""Follows a page of the manual: writes the files that it shows, and runs its shell commands as they stand."""

import json
import re
from dataclasses import dataclass

import yaml

from tests import lab
from tests.lab.services import TOOL_LINKS

# The lab's DNS and certificates do not know these. Hosts keep their names, and get an address in host_vars.
_LAB_NAMES = {
    "192.0.2.100": "192.168.77.250",
    "registry.example.org": lab.REGISTRY,
    "kube_api_endpoint: cp1.example.org": f"kube_api_endpoint: {lab.host('cp1').address}",
}
_HOSTS = ("cp1", "cp2", "cp3", "node1", "node2", "node3")


@dataclass(frozen=True)
class Block:
    heading: str
    text: str
    # It is empty for commands.
    path: str


def blocks(page):
    """A block that is neither shell nor begins with a comment that names its file is only an illustration."""
    heading, found = "", []
    text = (lab.CHECKOUT / page).read_text()
    for title, language, content in re.findall(r"^#+ ([^\n]+)|^```(\w+)\n(.*?)^```", text, re.M | re.S):
        heading = title or heading
        named = re.match(r"# (\S+\.(?:ini|yml))\n", content)
        if named or language == "sh":
            found.append(Block(heading, content, named[1] if named else ""))
    return found


class Folder:
    """A reader's folder, with the variables that the lab's hosts and mirrors need and no others."""

    def __init__(self, user, path, **overrides):
        self._user, self.path = user, path
        variables = {}
        for name in ("00-hosts.yml", "01-variables.yml"):
            variables |= yaml.safe_load((lab.INVENTORY / name).read_text())["all"]["vars"]
        del variables["export_images_base_path"]
        # This file sorts first, so that the page's own files win.
        self._write("group_vars/all/00-lab.yml", json.dumps(variables | overrides))
        for host in _HOSTS:
            self._write(f"host_vars/{host}.example.org/lab.yml", f"ansible_host: {lab.host(host).address}\n")
        # A command that names no inventory still needs the lab's registry as its mirror.
        self._write("no-hosts.ini", "[ungrouped]\n")

    def follow(self, chosen, before=None):
        """Returns what the commands printed. `before` has, by heading, a function to call ahead of that section."""
        output, waiting = "", dict(before or {})
        for block in chosen:
            if prepare := waiting.pop(block.heading, None):
                prepare()
            text = block.text
            for example, real in _LAB_NAMES.items():
                text = text.replace(example, real)
            if block.path:
                self._write(block.path, text)
            else:
                output += self._run(text)
        assert waiting == {}
        return output

    def _run(self, commands):
        settings = {"PATH": f"{self._user.environment['PATH']}:{TOOL_LINKS}", "ANSIBLE_INVENTORY": "no-hosts.ini"}
        log = lab.LOGS / "guides.log"
        script = f'set -eo pipefail\n{{\n{commands}}} 2>&1 | tee -a "{log}"'
        return self._user.run("bash", "-c", script, cwd=self.path, **settings)

    def _write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)
