"""Hides the providers' secrets, and does for the module what only the controller can: send files and parse YAML."""

from __future__ import annotations

import base64
import json
import os
import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ..module_utils._base import codec
from ..module_utils._base.errors import Failure, Problems
from ..module_utils._base.no_log import seal
from ..module_utils._host.artifacts import upload_name
from ..module_utils._kubelet.providers.binaries import sha256_of
from ..module_utils._kubelet.providers.declared import sources_in
from ..module_utils._kubelet.providers.existing_config import digest, veiled
from ..module_utils._kubelet.providers.task import Briefing
from ..modules.credential_provider import ARGUMENT_SPEC
from ..plugin_utils._planning import PlanningAction, Result
from ..plugin_utils._role_variables import warn_of_typos
from ..plugin_utils._specs import refuse_unknown

# The module asks at most for each of three configs and for the programs, unless files change meanwhile.
MAX_CALLS = 8


class _TextLoader(yaml.SafeLoader):
    """A config has no numbers or dates, and PyYAML finds some that the kubelet does not, such as 12:30."""


for _tag in ("int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        warn_of_typos(self.variables)
        problems = Problems()
        refuse_unknown(args, ARGUMENT_SPEC, problems)
        sources = {} if str(args.get("state")).strip().lower() == "absent" else sources_in(args.get("providers"))
        local = {src: self._local_file(name, src, problems) for name, src in sources.items()}
        problems.raise_if_any()
        briefing = self._briefing({src: sha256_of(path) for src, path in local.items()})
        try:
            for _ in range(MAX_CALLS):
                briefing = replace(briefing, veil=secrets.token_hex())
                arguments = seal({**args, "briefing": codec.dumps(briefing)}, ARGUMENT_SPEC)
                result = self.execute("boatyard.kube.credential_provider", arguments)
                if "unparsed" in result:
                    texts = json.loads(veiled(base64.b64decode(result["unparsed"]), briefing.veil))
                    briefing.parsed.update({digest(text): _parsed(text) for text in texts})
                elif "wanted" in result:
                    wanted = {name: local[src] for name, src in sources.items() if name in result["wanted"]}
                    briefing = replace(briefing, uploads=self._upload(wanted))
                else:
                    return result
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        raise Failure("the host's provider config keeps changing; run again when it has settled")

    def _briefing(self, checksums: dict[str, str]) -> Briefing:
        # Faults in the cluster's variables are for the roles that own them to report.
        settings = self.settings(self.target_host, Problems())
        return Briefing(str(settings.kubelet_version), settings.kubelet_gates, settings.proxy_environment(), checksums)

    def _local_file(self, name: str, src: str, problems: Problems) -> str:
        # Under this collection's playbooks, Ansible's own search never leaves the collection.
        for candidate in (src, os.path.join(self.variables.get("inventory_dir") or "", src), os.path.abspath(src)):
            with suppress(AnsibleError):
                return str(self._loader.get_real_file(self._find_needle("files", candidate)))
        problems.add(f"provider {name}: src: {src} is no readable file on the controller")
        return ""

    def _upload(self, paths: dict[str, str]) -> str:
        remote = str(self._connection._shell.tmpdir or self._make_tmp_path())
        folder = remote.rstrip("/")
        sent = [self._transfer_file(path, f"{folder}/{upload_name(name)}") for name, path in paths.items()]
        self._fixup_perms2([remote, *sent], execute=False)
        return folder


def _parsed(text: str) -> Any:
    """None for what is not YAML; the parser's own message would quote the text."""
    try:
        return json.loads(json.dumps(yaml.load(text, _TextLoader)))
    except (yaml.YAMLError, TypeError, ValueError):
        return None
