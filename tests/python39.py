"""Runs the unit tests on Python 3.9, the oldest that hosts may have. Arguments go to pytest."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import ansible

from tests.lab import controllers
from tests.lab.settings import CHECKOUT, LabError

# These need the controller's part of Ansible. Every other test runs, and so does a new one.
CONTROLLER_ONLY = (
    "tests/unit/adopt/test_output.py",
    "tests/unit/backup/test_charts_of_backup.py",
    "tests/unit/base/test_adapter.py",
    "tests/unit/base/test_typos.py",
    "tests/unit/images/test_finding.py",
    "tests/unit/images/test_role_variables.py",
    "tests/unit/promises/test_interface.py",
    "tests/unit/test_documentation.py",
    "tests/unit/test_manual.py",
    "tests/unit/test_variable_reference.py",
)


def main(arguments: list[str]) -> int:
    python = controllers.oldest_host()
    with tempfile.TemporaryDirectory() as folder:
        # ansible-core does not install on 3.9, but its module_utils are what hosts are sent.
        Path(folder, "ansible").symlink_to(Path(ansible.__file__).parent)
        env = {
            **os.environ,
            "PATH": f"{python.parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{folder}:{os.environ['PYTHONPATH']}",
        }
        options = ["-q", "-p", "no:cacheprovider", "-o", "testpaths=tests/unit", "--hypothesis-profile=brief"]
        options += [f"--ignore={path}" for path in CONTROLLER_ONLY]
        return subprocess.run([python, "-m", "pytest", *options, *arguments], cwd=CHECKOUT, env=env).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except LabError as error:
        sys.exit(str(error))
