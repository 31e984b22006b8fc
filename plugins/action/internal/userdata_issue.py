"""Creates a token on a control plane, renders userdata with it, and writes that to a file or a Secret."""

from __future__ import annotations

import base64
import os
from dataclasses import replace
from typing import Any

from ...module_utils._base import codec
from ...module_utils._base.errors import Problems, Warn
from ...module_utils._base.options import fields_of, read_options
from ...module_utils._components.common.context import HostContext
from ...module_utils._host.files import Changes
from ...module_utils._userdata import role_options
from ...module_utils._userdata.bootstrap_secret import BootstrapSecret
from ...module_utils._userdata.machine import MACHINE_NAME, Machine
from ...module_utils._userdata.render import Output, Userdata, render, save
from ...module_utils._userdata.role_options import IssueOptions
from ...plugin_utils._new_host_vars import variables_of
from ...plugin_utils._planning import NoLogAction, Result

_PREFIX = "userdata_"


class ActionModule(NoLogAction):
    def act(self, args: dict[str, Any]) -> Result:
        problems, context = Problems(), self.context(self.target_host)
        names = (_PREFIX + field.name for cls in (IssueOptions, Machine, Output) for field in fields_of(cls))
        given = self.resolved(names, problems)
        issue = read_options(IssueOptions, given, problems, _PREFIX)
        role_options.check_cluster(context, problems)
        options = {name.removeprefix(_PREFIX): value for name, value in given.items()}
        with problems.about():
            options["variables"] = variables_of(issue.groups, self, f"{_PREFIX}groups")
        if issue.machine_deployment:
            options["name"] = MACHINE_NAME
            for name in ("gzip", "base64"):
                if getattr(read_options(Output, options, Problems()), name):
                    problems.add(f"{_PREFIX}{name}: machine-controller takes only plain text; turn it off")
        problems.raise_if_any()

        def rendered(token: Result, warn: Warn) -> Userdata:
            authorities = base64.b64encode(token["ca_cert"].encode()).decode()
            cluster = {"server": context.api_url, "certificate-authority-data": authorities}
            login = {"clusters": {"c": cluster}, "users": {"c": {"token": token["token"] or role_options.NO_TOKEN}}}
            return render({**options, "kubeconfig": login}, warn, _PREFIX, bool(issue.machine_deployment))

        # Render once with a dry run of the token, so that bad input is refused before a token is created.
        secret = BootstrapSecret(context.admin_access, issue.machine_deployment, issue.revision)
        if secret.deployment:
            found = self._store(secret)
            secret = replace(secret, revision=found["revision"])
            options["request"] = issue.request or {"MachineSpec": found["machine_spec"]}
        rendered(self._ensure_token(context, issue, dry_run=True), lambda _: None)

        token, changes = self._ensure_token(context, issue), Changes(self._task.check_mode)
        userdata, path = rendered(token, self._display.warning), os.path.expanduser(issue.path)
        stored = self._store(replace(secret, userdata=userdata.text)) if secret.deployment else {}
        if path:
            save(userdata, os.path.abspath(path), changes)
        summary = {
            "format": userdata.format,
            "size": userdata.size,
            "path": path and os.path.abspath(path),
            "secret": stored.get("name", ""),
            "token_id": token["id"],
            "expiration": token["expiration"],
        }
        changed = token["changed"] or stored.get("changed", False) or bool(changes.actions)
        return {"changed": changed, "userdata": userdata.text, "summary": summary}

    def _ensure_token(self, context: HostContext, issue: IssueOptions, dry_run: bool = False) -> Result:
        options = {
            "description": issue.purpose,
            "ttl": f"{issue.ttl:.0f}s",
            "min_remaining": f"{issue.ttl / 2:.0f}s",
            "groups": context.settings.joining.token_groups[:1],
            "usages": ["authentication"],
            "return_token": True,
        }
        asked, self._task.check_mode = self._task.check_mode, self._task.check_mode or dry_run
        try:
            return self.require("boatyard.kube.bootstrap_token", options)
        finally:
            self._task.check_mode = asked

    def _store(self, secret: BootstrapSecret) -> Result:
        return self.require("boatyard.kube.internal.userdata_issue", {"spec": codec.dumps(secret)})
