"""Pushes the images of an export, several at once."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from ..._base.errors import Warn
from ..._oci.errors import ImageError, as_image_error
from ..concurrency import Once, transfers_for
from ..registry.referrers import list_tag
from .blobs import Blobs
from .naming import TargetImage
from .referrer_lists import list_to_push
from .report import FAILED, PRESENT, Outcome
from .source import Source, Stored
from .steps import Step, Steps, steps_for
from .target import Target

PUSHED = "pushed"


class Push:
    """Blobs have their own thread pool. Only the images' threads wait for it, so it cannot deadlock."""

    def __init__(
        self,
        source: Source,
        targets: Mapping[str, Target],
        jobs: int,
        check_mode: bool,
        warn: Warn,
    ) -> None:
        self._source = source
        self._targets = targets
        self._check_mode = check_mode
        self._warn = warn
        self._image_pool = ThreadPoolExecutor(jobs)
        self._blob_pool = ThreadPoolExecutor(transfers_for(jobs))
        self._blobs = Blobs(source, self._blob_pool, check_mode)
        self._manifests: Once[bool] = Once()
        self._locks: Once[threading.Lock] = Once()
        self._written: dict[tuple[str, str], int] = {}
        self._finished: list[Outcome] = []

    @property
    def bytes_transferred(self) -> int:
        return sum([*self._blobs.uploaded.values(), *self._written.values()])

    def describe(self, total: int) -> str:
        return f"{len(self._finished)} of {total} images, {self.bytes_transferred / 2**20:.1f} MiB pushed"

    def run(self, images: Sequence[TargetImage]) -> list[Outcome]:
        try:
            plans = list(self._blob_pool.map(partial(steps_for, source=self._source), images))
            self._blobs.start(
                (self._targets[plan.placed.target.path], blob)
                for plan in plans
                for step in (*plan.image, *plan.referrers)
                for blob in step.blobs
            )
            for outcome in self._image_pool.map(self._push, plans):
                self._finished.append(outcome)
            # Uploads finish even for an image that has failed, so that the next run need not send them.
            self._blob_pool.shutdown()
            return self._finished
        finally:
            self._blobs.cancel()
            self._blob_pool.shutdown(cancel_futures=True)
            self._image_pool.shutdown(cancel_futures=True)

    def _push(self, plan: Steps) -> Outcome:
        image, target = plan.placed.image, self._targets[plan.placed.target.path]
        outcome = partial(Outcome, image.reference, str(plan.placed.target), image.content.manifest.digest)
        changed, remark = False, ""
        if image.content.absent:
            remark = f" (it was saved without {', '.join(image.content.absent)}, which the registry may insist on)"
        try:
            with as_image_error():
                for step in plan.image:
                    changed |= self._push_step(step, target)
                if plan.image:
                    remark = " (the image itself is restored, but not all that is attached to it)"
                for step in plan.referrers:
                    changed |= self._push_step(step, target)
                if plan.error:
                    raise plan.error
                for subject in plan.lists:
                    changed |= self._list_referrers(plan, subject, target)
        except ImageError as error:
            return outcome(FAILED, f"{error}{remark}")
        return outcome(PUSHED if changed else PRESENT)

    def _push_step(self, step: Step, target: Target) -> bool:
        """Returns whether the registry lacked any part. A manifest may be present while its blobs have been lost."""
        lacked = [self._blobs.wait_for(target, blob.digest) for blob in step.blobs]
        return self._manifests.get((target, step.name), lambda: self._put(step, target)) or any(lacked)

    def _put(self, step: Step, target: Target) -> bool:
        digest = step.stored.digest
        with self._writing(step.stored):
            before = target.digest_under(step.name)
            if before and step.stored.is_named(before):
                return False
            if not self._check_mode:
                target.put_manifest(step.name, step.stored)
        if before:
            self._warn(f"the tag {target.path}:{step.name} moves from {before} to {digest}")
        self._written[target.path, digest] = len(step.stored.content)
        return True

    def _list_referrers(self, plan: Steps, subject: str, target: Target) -> bool:
        with self._locks.get((target, subject), threading.Lock):
            index = list_to_push(target, subject, plan.lists[subject])
            if index is None:
                return False
            if not self._check_mode:
                with self._writing(index):
                    target.put_manifest(list_tag(subject), index)
        self._written[target.path, index.digest] = len(index.content)
        return True

    @contextmanager
    def _writing(self, stored: Stored) -> Iterator[None]:
        """docker-registry refuses a manifest while another request writes that manifest or one that it lists."""
        with ExitStack() as held:
            # Every thread takes the locks in the same order, so they cannot deadlock.
            for digest in sorted({stored.digest, *(child.digest for child in stored.manifest.children)}):
                held.enter_context(self._locks.get(digest, threading.Lock))
            yield
