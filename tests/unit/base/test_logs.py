"""The cause is found in the logs of the programs that we run."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import logs

STARTED = "Started x.service - x.\n"
ENDED = "\nx.service: Main process exited, code=exited, status=1/FAILURE\nx.service: Failed with result 'exit-code'.\n"
USAGE = "\nUsage:" + "\n  etcd [flags]" * 30
ETCD = (
    '{"level":"info","ts":"2026-03-01T02:00:00Z","caller":"etcd.go:380","msg":"closed etcd server","name":"cp1"}\n'
    '{"level":"fatal","msg":"discovery failed","error":"cannot access data directory","stacktrace":"main.main\\n\\tx"}'
)


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (ETCD, "discovery failed: cannot access data directory"),
        ("flag provided but not defined: -nope" + USAGE, "flag provided but not defined: -nope"),
        (USAGE + "\nError: unknown flag: --nope", "unknown flag: --nope"),
        ('E0301 02:00:00.3 19 run.go:72] "command failed" err="cannot read \\"/x\\""', 'cannot read "/x"'),
        ('E0301 02:00:00.3 19 run.go:72] "command failed" err=<\n\tbad:\n\t  line 1\n >', "bad: line 1"),
        ('{"ts":1.5,"caller":"cli/run.go:72","msg":"command failed","err":"no such file"}', "no such file"),
        ("F0301 02:00:00.3 19 hooks.go:204] hook failed\ngoroutine 1 [running]:" + USAGE, "hook failed"),
        ("containerd: failed to load TOML: bad", "failed to load TOML: bad"),
        ("[NOTICE]   (7) : haproxy\n[ALERT]    (7) : cannot bind\n[ALERT]    (7) : Exiting.", "cannot bind"),
        ("Traceback (most recent call last):\n  File 'x'\nKeyError: 'a'", "KeyError: 'a'"),
        ("E0301 02:00:00.3 19 a.go:1] first\nE0301 02:00:00.3 19 a.go:2] last\nI0301 02:00:00.3 19 a.go:3] x", "last"),
        ('I0301 02:00:00.3 19 a.go:3] serving\ntime="x" level=info msg="serving"', ""),
    ],
)
def test_the_cause_is_found_also_in_the_tail(log, cause):
    assert logs.cause(STARTED + log + ENDED) == logs.cause(logs.tail(STARTED + log + ENDED)) == cause


def test_a_command_names_its_cause_first():
    assert logs.cause("Job for x.service failed.\nSee systemctl status.", last=False) == "Job for x.service failed"


def test_the_tail_is_short_and_has_no_json():
    assert logs.tail(ETCD) == "info: closed etcd server name=cp1\nfatal: discovery failed: cannot access data directory"
    assert logs.tail("panic: x" + USAGE).splitlines() == ["panic: x", "...", *["  etcd [flags]"] * logs.TAIL_LINES]
