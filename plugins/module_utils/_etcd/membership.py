"""Adds, promotes and removes members. Each change is looked up before it is made, so that it can be retried."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from typing import Any

from .._base import timeouts
from .._base.errors import Failure, some
from .client import Etcd, EtcdError, Peer, members_from

# etcd refuses a change until all members have been connected for some seconds, and a promotion until the learner
# has caught up.
RECOVERY_SECONDS, CATCH_UP_SECONDS = 60, 900

# A step returns the path and the body of the next request, or None when all is done.
Step = Callable[[list[Peer]], "tuple[str, dict[str, Any]] | None"]


def add_learner(peer_url: str, others: list[str], lost: list[int]) -> list[Peer]:
    """Adds `peer_url` as a new learner. The `lost` members are removed first, as etcd adds nobody beside them."""

    def step(members: list[Peer]) -> tuple[str, dict[str, Any]] | None:
        own = _find(members, peer_url)
        if own and not own.started:
            return None
        # A member that has lost its log must not vote under its old id, and etcd allows only one learner.
        stale = own or next((peer for peer in members if peer.id in lost or (peer.learner and not peer.started)), None)
        return ("remove", {"ID": str(stale.id)}) if stale else ("add", {"peerURLs": [peer_url], "isLearner": True})

    return _change_members(step, others, RECOVERY_SECONDS)


def promote(peer_url: str, others: list[str]) -> None:
    def step(members: list[Peer]) -> tuple[str, dict[str, Any]] | None:
        own = _find(members, peer_url)
        return ("promote", {"ID": str(own.id)}) if own and own.learner else None

    _change_members(step, others, CATCH_UP_SECONDS)


def remove_member(peer_url: str, others: list[str]) -> None:
    def step(members: list[Peer]) -> tuple[str, dict[str, Any]] | None:
        own = _find(members, peer_url)
        return ("remove", {"ID": str(own.id)}) if own else None

    _change_members(step, others, RECOVERY_SECONDS)


def require_safe_restart(peer_url: str, members: list[Peer], in_quorum: Collection[str] = ()) -> None:
    """Fails if the others would have no quorum while this member restarts, unless there are only one or two members.

    `in_quorum` are the peer URLs of those that had a quorum when their own hosts were asked.
    """
    others = [peer for peer in members if peer.peer_url != peer_url and not peer.learner]
    down = [peer.title for peer in others if not Etcd(peer.client_url).is_healthy()]
    if len(others) <= 1 or has_quorum(len(others) - len(down), len(others) + 1):
        return
    if has_quorum(len(others) - len(down) + 1, len(others) + 1):
        raise Failure(
            f"etcd is not restarted here, since it would lose its quorum without {some(down)}; "
            "bring that back, or if it is gone for good, take it out with remove_node"
        )
    majority = [peer.title for peer in others if peer.peer_url in in_quorum]
    if has_quorum(len(majority), len(others) + 1):
        raise Failure(
            f"this etcd member is cut off: {some(majority)} have a quorum without it; mend this host's network"
        )
    raise Failure(
        f"this etcd member does not reach {some(down)}, and cannot tell whether they are down or it is cut off; "
        "check the network, and run the playbook status"
    )


def others_have_quorum(peer_url: str, members: list[Peer]) -> bool:
    voters = [peer for peer in members if not peer.learner]
    healthy = sum(Etcd(peer.client_url).is_healthy() for peer in voters if peer.peer_url != peer_url)
    return has_quorum(healthy, len(voters))


def has_quorum(healthy: int, voters: int) -> bool:
    return healthy * 2 > voters


def _find(members: list[Peer], peer_url: str) -> Peer | None:
    return next((peer for peer in members if peer.peer_url == peer_url), None)


def _change_members(step: Step, others: list[str], timeout: float) -> list[Peer]:
    limit = timeouts.stretched(timeout)
    deadline, trouble = time.monotonic() + limit, "no member is part of a quorum"
    while True:
        members = members_from(others)
        if not members:
            raise Failure(
                f"no etcd member answers ({some(others) or 'there is no other'}), and a new cluster would be empty; "
                "start them, or run the playbook restore"
            )
        request = step(members)
        if request is None:
            return members
        if time.monotonic() > deadline:
            raise Failure(f"cannot {request[0]} an etcd member: {trouble}; {timeouts.ran_out(limit)}")
        voters = (Etcd(peer.client_url) for peer in members if peer.peer_url in others and not peer.learner)
        try:
            if voter := next((voter for voter in voters if voter.is_healthy()), None):
                voter.ask(f"cluster/member/{request[0]}", request[1])
        except EtcdError as error:
            trouble = str(error)
        time.sleep(0.5)
