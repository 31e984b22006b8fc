"""Pythons with only what a user, or a maker of packages, would have installed. Put one's folder first on PATH."""

import os
import shutil
import sys
from pathlib import Path

from . import files
from .cache import cached
from .processes import call
from .settings import CACHE, CHECKOUT, LabError


def _python(version: str, needed_by: str) -> Path:
    def build(folder: Path) -> None:
        with files.locked(CACHE / "work"):
            call(
                *("micromamba", "create", "--quiet", "--yes", "--root-prefix", f"{CACHE}/conda"),
                *("--prefix", f"{folder}/env", "--override-channels", "-c", "conda-forge", f"python={version}"),
            )

    if shutil.which("micromamba"):
        return cached(f"python-{version}", build) / f"env/bin/python{version}"
    if found := shutil.which(f"python{version}"):
        return Path(found)
    raise LabError(f"Python {version} is needed for {needed_by}: put python{version} or micromamba on PATH")


def _libraries() -> list[str]:
    return (CHECKOUT / "requirements.txt").read_text().split()


def environment(name: str, base: str | Path, *packages: str) -> Path:
    """The Python of a virtual environment."""

    def build(folder: Path) -> None:
        call(base, "-m", "venv", folder)
        call(folder / "bin/python", "-I", "-m", "pip", "install", "--quiet", *packages)
        # Their first lines name the folder that it is built in.
        for program in (path for path in folder.glob("bin/*") if path.is_file() and not path.is_symlink()):
            program.write_bytes(program.read_bytes().replace(b"#!%s/bin/" % bytes(folder), b"#!/usr/bin/env ", 1))

    return cached(name, build, (str(base), packages)) / "bin/python"


def controller(core: str) -> Path:
    """With that series of ansible-core, and what the README says to install."""
    base = sys.executable if core == "2.19" else _python("3.13", f"ansible-core {core}")
    return environment(f"ansible-core-{core}", base, f"ansible-core=={core}.*", "ansible-runner", *_libraries())


def oldest_host() -> Path:
    """Python 3.9, with what modules may import there and what their unit tests need. It has no Ansible."""
    base = _python("3.9", "the tests of the hosts' code")
    return environment("host-3.9", base, "pytest", "hypothesis", "tomli", "cryptography", "PyYAML", *_libraries())


def packagers() -> Path:
    """Apart from the development tools, whose versions they would hold back."""
    return environment("packagers", sys.executable, "galaxy-importer", "ansible-builder", "antsibull-docs")


if __name__ == "__main__":
    os.environ["PATH"] = f"{packagers().parent}:{os.environ['PATH']}"
    os.execvp(sys.argv[1], sys.argv[1:])
