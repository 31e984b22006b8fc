"""Hides the providers' secrets, and uploads the programs that the host lacks."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._base import codec
from ..module_utils._base.errors import Failure, Problems
from ..module_utils._base.no_log import wrap_secrets
from ..module_utils._host.artifacts import upload_name
from ..module_utils._kubelet.providers.binaries import sha256_of
from ..module_utils._kubelet.providers.declared import sources_in
from ..module_utils._kubelet.providers.run import FromController
from ..modules.credential_provider import ARGUMENT_SPEC
from ..plugin_utils._planning import PlanningAction, Result
from ..plugin_utils._typos import refuse_unknown, warn_of_typos


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        warn_of_typos(self.variables)
        problems = Problems()
        refuse_unknown(args, ARGUMENT_SPEC, problems)
        sources = {} if str(args.get("state")).strip().lower() == "absent" else sources_in(args.get("providers"))
        local = {src: self._local_file(name, src, problems) for name, src in sources.items()}
        problems.raise_if_any()
        from_controller = self._from_controller({src: sha256_of(path) for src, path in local.items()})
        try:
            result = self._install(args, from_controller)
            if "wanted" in result:
                wanted = {upload_name(name): local[src] for name, src in sources.items() if name in result["wanted"]}
                result = self._install(args, replace(from_controller, uploads=self.upload(wanted)))
        finally:
            self.remove_temporary_folder()
        if "wanted" in result:
            raise Failure("the host's provider config keeps changing; run again when it has settled")
        return result

    def _install(self, args: dict[str, Any], from_controller: FromController) -> Result:
        arguments = wrap_secrets({**args, "briefing": codec.dumps(from_controller)}, ARGUMENT_SPEC)
        return self.execute("boatyard.kube.credential_provider", arguments)

    def _from_controller(self, checksums: dict[str, str]) -> FromController:
        # Problems in the cluster's variables are dropped here, since the roles that own them report them.
        settings = self.settings(self.target_host, Problems())
        return FromController(
            str(settings.kubelet_version), settings.kubelet_gates, settings.proxy_environment(), checksums
        )

    def _local_file(self, name: str, src: str, problems: Problems) -> str:
        # Under this collection's playbooks Ansible searches only the collection, so the inventory's and the current
        # folder are tried too.
        for candidate in (src, os.path.join(self.variables.get("inventory_dir") or "", src), os.path.abspath(src)):
            with suppress(AnsibleError):
                return self.find_file(candidate)
        problems.add(f"provider {name}: src: {src} is no readable file on the controller")
        return ""
