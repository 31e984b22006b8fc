"""The tags of the playbook bootstrap. Each names a purpose that is safe alone on a cluster that is built."""

from __future__ import annotations

from collections.abc import Collection

from .._base.errors import InvalidInput

TAGS = ("control_plane", "nodes", "addons", "kubeconfig")


def is_chosen(tag: str, run_tags: Collection[str]) -> bool:
    """Any tag but ours may be that of a playbook which imports bootstrap, and so chooses all of it."""
    return not tag or tag in run_tags or not _is_partial(run_tags)


def check(run_tags: Collection[str], skip_tags: Collection[str], components_of_primary: Collection[str]) -> None:
    if skipped := [tag for tag in TAGS if tag in skip_tags]:
        raise InvalidInput(
            f"--skip-tags {','.join(skipped)} would also skip the checks that all parts share; "
            f"name the parts to run instead, as in --tags {','.join(tag for tag in TAGS if tag not in skipped)}"
        )
    if _is_partial(run_tags) and "kubelet" not in components_of_primary:
        raise InvalidInput(f"--tags {','.join(sorted(run_tags))} needs a cluster that is built; run once without tags")


def _is_partial(run_tags: Collection[str]) -> bool:
    return set(run_tags) <= set(TAGS)
