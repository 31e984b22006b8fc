"""The Jobs of one run, in the Kubernetes API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ..cluster.api import Api, ApiError
from . import job_template
from .job_state import Phase, State, state_of
from .job_template import RUN_LABEL, STORE_LABEL
from .settings import JobSettings


class JobClient:
    def __init__(self, api: Api, settings: JobSettings, annotations: Mapping[str, str], store: str, run: str) -> None:
        """`store` identifies the store, and is the same for all runs on it."""
        self.namespace = settings.namespace or api.default_namespace
        self._api = api
        self._settings = settings
        self._annotations = annotations
        self._labels = {STORE_LABEL: store, RUN_LABEL: run}
        self._own = {"labelSelector": f"{RUN_LABEL}={run}"}
        self._core = f"/api/v1/namespaces/{self.namespace}"
        self._jobs = f"/apis/batch/v1/namespaces/{self.namespace}/jobs"

    def launch(self, name: str, packed: bytes) -> None:
        job = job_template.job(name, self._settings, self._labels, self._annotations)
        try:
            created = self._create(self._jobs, job) or self._api.get(f"{self._jobs}/{name}")
            self._create(f"{self._core}/secrets", job_template.secret(created, packed))
        except ApiError as error:
            raise ApiError(f"cannot make the Job {self.namespace}/{name}: {error}", error.status) from error

    def states(self) -> dict[str, State]:
        jobs = {job["metadata"]["name"]: job for job in self._api.items(self._jobs, self._own)}
        pods: dict[str, list[dict[str, Any]]] = {}
        for pod in self._api.items(f"{self._core}/pods", self._own):
            pods.setdefault(pod["metadata"]["labels"].get("job-name"), []).append(pod)
        states = {name: state_of(job, pods.get(name, ())) for name, job in jobs.items()}
        without_pod = {name for name, state in states.items() if state.phase is Phase.NO_POD}
        # Only events show a refusal by admission or by a quota, or a missing service account.
        refusals = {"fieldSelector": "involvedObject.kind=Job,reason=FailedCreate"}
        for event in self._api.items(f"{self._core}/events", refusals) if without_pod else ():
            if event["involvedObject"]["name"] in without_pod:
                states[event["involvedObject"]["name"]] = State(Phase.REFUSED, event.get("message") or "")
        return states

    def on_this_store(self) -> dict[str, str]:
        """Maps the name of each Job on this store to its run, including the Jobs of other runs."""
        found = self._api.items(self._jobs, {"labelSelector": f"{STORE_LABEL}={self._labels[STORE_LABEL]}"})
        return {job["metadata"]["name"]: job["metadata"]["labels"].get(RUN_LABEL, "") for job in found}

    def remove(self, name: str) -> None:
        """Deletes the Job. The garbage collector then deletes its pods and its Secret."""
        try:
            self._api.send("DELETE", f"{self._jobs}/{name}?{urlencode({'propagationPolicy': 'Background'})}")
        except ApiError as error:
            if error.status != 404:
                raise

    def has_pods(self) -> bool:
        return any(self._api.items(f"{self._core}/pods", self._own))

    def _create(self, path: str, manifest: Mapping[str, Any]) -> dict[str, Any] | None:
        """Returns None if the object exists, which happens when the answer to an earlier attempt was lost."""
        try:
            return self._api.send("POST", f"{path}?fieldValidation=Strict", manifest)
        except ApiError as error:
            if error.status != 409 or "already exists" not in str(error):
                raise
            return None
