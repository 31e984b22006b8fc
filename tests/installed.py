"""The collection as a user has it: installed into a home of its own, with nothing of the checkout importable."""

import os
import subprocess
from pathlib import Path

from tests import lab


def tarball(folder):
    command = ["ansible-galaxy", "collection", "build", "--output-path", folder, lab.CHECKOUT]
    subprocess.run(command, input="", capture_output=True, check=True)
    (built,) = Path(folder).glob("boatyard-kube-*.tar.gz")
    return built


def git_url(folder):
    """Of a repository with the working tree, so that what is not committed yet is tested too."""
    git = [
        "git",
        f"--git-dir={folder}/.git",
        f"--work-tree={lab.CHECKOUT}",
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@a",
    ]
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], capture_output=True, check=True)
    for words in (["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "--message=All"]):
        subprocess.run([*git, *words], cwd=lab.CHECKOUT, capture_output=True, check=True)
    return f"git+file://{folder}"


class User:
    def __init__(self, python, home):
        self.home, self.collections = home, home / ".ansible/collections"
        self.environment = {
            "PATH": f"{python.parent}:{os.defpath}",
            "HOME": str(home),
            "LC_ALL": "C.UTF-8",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def run(self, *argv, cwd=None, **environment):
        options = {"cwd": cwd or self.home, "env": {**self.environment, **environment}, "text": True}
        done = subprocess.run(argv, input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False, **options)
        assert done.returncode == 0, done.stdout[-6000:]
        return done.stdout

    def install(self, source):
        self.run("ansible-galaxy", "collection", "install", "--offline", source)
        return self
