"""Runs those checks of `ansible-test sanity` that need no network: `tools/env python tools/sanity.py`."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab import controllers
from tests.lab.settings import CHECKOUT, LabError

# Which checks download, and the name of the file in tests/sanity, both depend on the series.
CORE = "2.19"
# The others download a script from outside the package index, even with --local.
OFFLINE = (
    "action-plugin-docs",
    "compile",
    "empty-init",
    "ignores",
    "line-endings",
    "no-assert",
    "no-smart-quotes",
    "replace-urlopen",
    "shebang",
    "symlinks",
    "use-argspec-type-path",
)


def copy_working_tree(collection: Path) -> None:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"]
    names = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True, check=True).stdout
    for name in names.split("\0")[:-1]:
        # Git lists a deleted file until that is staged.
        if os.path.lexists(CHECKOUT / name):
            (collection / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, collection / name, follow_symlinks=False)


def main() -> int:
    python = controllers.controller(CORE)
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    command: list[str | Path] = [python, python.with_name("ansible-test"), "sanity", "--local", "--python", version]
    command += [f"--test={name}" for name in OFFLINE]
    with tempfile.TemporaryDirectory() as folder:
        # ansible-test refuses a link in place of this folder.
        collection = Path(folder, "ansible_collections/boatyard/kube")
        copy_working_tree(collection)
        return subprocess.run(command, cwd=collection, stdin=subprocess.DEVNULL).returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(str(error))
