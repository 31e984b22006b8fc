"""The objects that run in the cluster."""

from __future__ import annotations

from dataclasses import replace

from ..._api.objects import Manifests
from .. import steps
from ..site import Site
from . import apiserver, coredns


def _addons(site: Site) -> Manifests:
    options = site.settings.addons
    timeout = options.timeout if site.settings.kube.network != "none" else 0
    manifests = steps.manifests(site, coredns.objects(site), options.coredns_enabled, timeout)
    return replace(manifests, access=apiserver.addon_manager_access(site))


STEPS = {"addons": steps.spec(_addons)}
