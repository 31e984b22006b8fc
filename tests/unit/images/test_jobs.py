import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.copier import Outcome
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.image_list import ImageToCopy
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.request import parse_request
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs import dispatch, job_template
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs.assignment import (
    MAX_IMAGES,
    RELEASE,
    divide,
    pack,
    unpack,
)
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs.assignment_builder import (
    AssignmentBuilder,
    JobsRequest,
    portable,
)
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs.job_state import (
    REFUSAL_GRACE,
    Phase,
    StartDeadline,
    State,
    state_of,
)
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs.settings import JobSettings, parse_jobs
from ansible_collections.boatyard.kube.plugins.module_utils._images.jobs.worker_status import Result, WorkerStatus
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.credentials import Credential
from ansible_collections.boatyard.kube.plugins.module_utils._images.registry.settings import Address, Registry
from ansible_collections.boatyard.kube.plugins.module_utils._oci.errors import NotFound, StoreError
from ansible_collections.boatyard.kube.plugins.module_utils._oci.manifest import OCI_MANIFEST, Descriptor
from ansible_collections.boatyard.kube.plugins.module_utils._oci.reference import parse_reference
from ansible_collections.boatyard.kube.plugins.module_utils._store.folder import Folder
from ansible_collections.boatyard.kube.plugins.module_utils._store.record import Content, Workload
from ansible_collections.boatyard.kube.plugins.module_utils._store.s3.settings import Keys, Settings
from ansible_collections.boatyard.kube.plugins.module_utils._store.store import Store

from tests.leaks import assert_hidden

RUN = "shared-" + "a" * 32
DIGEST, OTHER = "sha256:" + "1" * 64, "sha256:" + "2" * 64
CONTENT = Content(Descriptor(OCI_MANIFEST, DIGEST, 7), {DIGEST: 7})
S3 = Settings("bucket", keys=Keys("id", "secret"))


def wanted(*names):
    return [ImageToCopy(parse_reference(name)) for name in names]


def worker_config(logins=lambda _: [], registries=()):
    return AssignmentBuilder(
        JobsRequest(JobSettings("worker:1"), S3, "images/", registries), "cluster", True, [], logins, None
    )


def test_the_release_is_the_collections():
    assert yaml.safe_load((Path(__file__).parents[3] / "galaxy.yml").read_text())["version"] == RELEASE


def test_every_problem_of_the_option_is_reported_at_once(tmp_path):
    jobs = {"image": "Worker", "namespace": "a.b", "timeout": "soon", "start_timeout": "0", "environment": "A=secret"}
    with pytest.raises(InvalidInput) as refused:
        parse_request({"base_path": str(tmp_path), "jobs": jobs})
    assert {problem.partition(":")[0] for problem in refused.value.problems} == {"jobs", *(f"jobs.{o}" for o in jobs)}
    assert "set storage.target to S3" in str(refused.value)
    assert_hidden(str(refused.value), "secret")


def test_a_tenant_may_not_make_jobs(tmp_path):
    with pytest.raises(InvalidInput, match="jobs: a tenant's export may not use it"):
        parse_request({"base_path": str(tmp_path), "jobs": {"image": "worker"}}, trusted=False)


@pytest.mark.parametrize(("images", "jobs", "shares"), [(0, 5, 0), (3, 5, 3), (11, 5, 5), (100, 1, 2), (1001, 5, 21)])
def test_shares_are_even_and_hold_each_image_once(images, jobs, shares):
    divided = divide(wanted(*(f"app{number}" for number in range(images))), jobs)
    sizes = {len(share) for share in divided} or {1}
    assert len(divided) == shares
    assert sorted(position for share in divided for position in share) == list(range(images))
    assert max(sizes) <= min(min(sizes) + 1, MAX_IMAGES)


def test_the_tags_of_a_repository_stay_together():
    assert divide(wanted("a:1", "b:1", "a:2", "b:2"), 2) == [(0, 2), (1, 3)]


def test_the_options_reach_the_job_and_its_pod():
    settings = parse_jobs(
        {
            "image": "worker:1",
            "service_account": "copier",
            "image_pull_secrets": ["pull"],
            "image_pull_policy": "Always",
            "resources": {"limits": {"memory": "1Gi"}},
            "node_selector": {"pool": "batch"},
            "tolerations": [{"key": "batch"}],
            "priority_class": "low",
            "labels": {"team": "a", job_template.RUN_LABEL: "mine"},
            "environment": {"HTTPS_PROXY": "user:hidden@proxy"},
            "timeout": "1h30m",
        }
    )
    name = job_template.job_name(RUN, 3)
    job = job_template.job(name, settings, {job_template.RUN_LABEL: RUN}, {"note": "x"})
    pod = job["spec"]["template"]["spec"]
    for metadata in (job["metadata"], job["spec"]["template"]["metadata"]):
        assert metadata["annotations"] == {"note": "x"}
        assert metadata["labels"].items() >= {("team", "a"), (job_template.RUN_LABEL, RUN)}
    assert job["spec"]["activeDeadlineSeconds"] == 5400
    assert job["spec"]["ttlSecondsAfterFinished"] > 0
    assert (pod["serviceAccountName"], pod["priorityClassName"]) == ("copier", "low")
    assert (pod["imagePullSecrets"], pod["tolerations"]) == ([{"name": "pull"}], [{"key": "batch"}])
    assert pod["nodeSelector"]["pool"] == "batch"
    assert pod["containers"][0]["resources"] == {"limits": {"memory": "1Gi"}}
    assert pod["containers"][0]["imagePullPolicy"] == "Always"
    assert_hidden(json.dumps(job), "hidden")
    assert job_template.is_worker(Workload("any", "Job", name))
    assert not job_template.is_worker(Workload("any", "Job", "image-export-29000000"))


def test_a_worker_gets_only_the_logins_of_its_images_and_their_mirrors():
    registries = [
        Registry("a.io", mirror=Address("mirror.io", "a")),
        Registry("mirror.io", credential=Credential("mirror", "1")),
        Registry("b.io", plain_http=True, credential=Credential("b", "2")),
    ]
    logins = [(key, Credential(key, "3")) for key in ("a.io", "mirror.io/a", "a.io/other", "b.io")]
    image = ImageToCopy(
        parse_reference("a.io/app:1"), DIGEST, None, [parse_reference("c.io/app")], platforms=("linux/arm",)
    )
    assignment = unpack(pack(worker_config(lambda _: logins, registries).assignment(RUN, 1, [image])))
    assert (assignment.tasks[0].wanted, assignment.tasks[0].logins) == (image, logins[:2])
    assert assignment.registries == [*registries[:2], Registry("b.io", plain_http=True)]
    assert assignment.s3 == S3


def test_a_profile_travels_as_keys_and_a_role_does_not(tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[profile p]\nregion=eu-west-1\naws_access_key_id=id\naws_secret_access_key=key\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.delenv("AWS_DEFAULT_REGION", raising=False)
    assert portable(Settings("b", profile="p")) == Settings("b", "eu-west-1", keys=Keys("id", "key"))
    assert portable(Settings("b", use_role=True)).keys is None


class FakeJobClient:
    """Replaces a cluster, whose pods would take minutes for so many shares. Every image ends as not found."""

    namespace = "jobs"

    def __init__(self, backend):
        self._worker_status, self._jobs, self.most, self.sizes = WorkerStatus(backend, RUN), set(), 0, []

    def launch(self, name, packed):
        assignment = unpack(packed)
        outcomes = [Outcome(task.wanted, error=NotFound(str(task.wanted.reference))) for task in assignment.tasks]
        self._worker_status.post_result(assignment.number, Result(outcomes, {}))
        self._jobs.add(name)
        self.most = max(self.most, len(self._jobs))
        self.sizes.append(len(packed))

    def states(self):
        return {name: State(Phase.DONE if name == min(self._jobs) else Phase.RUNNING) for name in self._jobs}

    def on_this_store(self):
        return {}

    def remove(self, name):
        self._jobs.remove(name)

    def has_pods(self):
        return bool(self._jobs)


def test_shares_are_cut_to_fit_a_secret_and_run_within_the_job_limit(tmp_path, monkeypatch):
    store = Store(Folder(str(tmp_path)))
    client = FakeJobClient(store.backend)
    monkeypatch.setattr(dispatch, "JobClient", lambda *_: client)
    monkeypatch.setattr(dispatch, "_POLL", 0)
    images = wanted(*(f"a.io/app{number}" for number in range(8, 0, -1)))

    def copy(login_size):
        logins = worker_config(lambda _: [("a.io", Credential("user", os.urandom(login_size).hex()))])
        return dispatch.Dispatch(None, store, RUN, logins, {}, pytest.fail).copy_all(images, 2, lambda *_: None)

    assert [str(outcome.error) for outcome in copy(300_000).outcomes] == [str(image.reference) for image in images]
    assert (len(client.sizes), client.most) == (4, 2)
    assert max(client.sizes) < 2**20
    assert not list(store.backend.list("jobs"))
    with pytest.raises(Failure, match="more than a Secret holds"):
        copy(2**20)


def test_a_result_must_answer_what_was_asked(tmp_path):
    status, (app, gone) = WorkerStatus(Folder(str(tmp_path)), RUN), wanted("app", "gone")
    assert status.result(1, [app]) is None
    status.post_result(1, Result([Outcome(app, CONTENT), Outcome(gone, error=NotFound("404"))], {}))
    saved, failed = status.result(1, [app, gone]).outcomes
    assert saved.content == CONTENT
    assert isinstance(failed.error, NotFound)
    for asked in ([app], [gone, app], [replace(app, digest=OTHER), gone]):
        with pytest.raises(Failure, match="cannot be used"):
            status.result(1, asked)
    status.post_result(2, Result([Outcome(app, replace(CONTENT, blobs={}))], {}))
    with pytest.raises(Failure, match="malformed"):
        status.result(2, [app])


def test_only_the_store_says_what_was_fetched():
    result = Result([Outcome(wanted("app")[0], CONTENT)], {OTHER: 1})
    assert dispatch.newly_stored(result, {}, {DIGEST: 7}) == {DIGEST: 7}
    assert dispatch.newly_stored(result, {DIGEST: 7}, {DIGEST: 7}) == {}
    with pytest.raises(StoreError, match="which the store lacks"):
        dispatch.newly_stored(result, {}, {DIGEST: 6})


def pod(phase, **state):
    return {"metadata": {}, "status": {"phase": phase, "containerStatuses": [{"name": "worker", "state": state}]}}


KILLED = pod("Failed", terminated={"exitCode": 137, "reason": "OOMKilled"})
UNSCHEDULED = {"metadata": {}, "status": {"conditions": [{"status": "False", "message": "0/3 nodes are available"}]}}


@pytest.mark.parametrize(
    ("failure", "pods", "phase", "cause"),
    [
        (None, [], Phase.NO_POD, "no pod"),
        (None, [UNSCHEDULED], Phase.WAITING, "0/3 nodes"),
        (None, [KILLED], Phase.WAITING, "OOMKilled"),
        (None, [KILLED, pod("Running", running={})], Phase.RUNNING, ""),
        (None, [pod("Running", terminated={"exitCode": 0})], Phase.DONE, ""),
        (None, [pod("Failed", terminated={"exitCode": 128, "reason": "StartError"})], Phase.FAILED, "StartError"),
        ("BackoffLimitExceeded", [KILLED], Phase.FAILED, "OOMKilled"),
        ("DeadlineExceeded", [], Phase.FAILED, "jobs.timeout"),
    ],
)
def test_the_state_of_a_job(failure, pods, phase, cause):
    conditions = [{"type": "Failed", "status": "True", "reason": failure}] if failure else []
    state = state_of({"status": {"conditions": conditions}}, pods)
    assert state.phase is phase
    assert cause in state.cause


def test_refused_workers_are_given_up_soon_unless_another_has_run():
    refused, running = {"a": State(Phase.REFUSED)}, {"b": State(Phase.RUNNING)}
    start_deadline = StartDeadline(300, 0)
    assert [start_deadline.stuck(refused, now) for now in (1, REFUSAL_GRACE, REFUSAL_GRACE + 1)] == [None, None, "a"]
    start_deadline = StartDeadline(300, 0)
    assert start_deadline.stuck(refused | running, 1000) is None
    assert [start_deadline.stuck(refused, now) for now in (1001, 1299, 1300)] == [None, None, "a"]
