"""The plans of the rotate_ca role."""

from __future__ import annotations

from typing import Any

from ..._base import wire
from ..._base.errors import InvalidInput, some
from ..._pki.rotation import DONE
from ..._rotation.request import Request
from ..site import Site
from . import pki


def _request(site: Site) -> dict[str, Any]:
    options = site.settings.rotate_ca
    surveys = {name: survey for name in site.play_hosts() if (survey := site.survey_of(name))}
    empty = [name for name, survey in surveys.items() if survey.facts and not survey.facts.in_cluster]
    if empty:
        raise InvalidInput(f"nothing runs on {some(empty)} yet; run bootstrap first")
    request = Request(
        site.admin_access,
        options.parts,
        nodes=[survey.member.name for survey in surveys.values() if survey.member],
        unfinished=any(survey.pki.phase != DONE for survey in surveys.values()),
        roll_pods=options.roll_pods,
        renew_tokens=options.renew_tokens,
        disregard=options.disregard,
        timeout=options.timeout,
    )
    return {**pki.authority_options(site), "spec": wire.dumps(request)}


def _pod_tokens(site: Site) -> dict[str, Any]:
    options = site.settings.rotate_ca
    return {"grace": options.token_grace, "timeout": options.timeout}


STEPS = {"rotation": _request, "pod_tokens": _pod_tokens}
