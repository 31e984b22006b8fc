"""What is sent to hosts can be imported. This matters most in the run on Python 3.9."""

import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = sorted(path for part in ("modules", "module_utils") for path in (ROOT / "plugins" / part).rglob("*.py"))


@pytest.mark.parametrize("name", [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in SOURCES])
def test_a_file_for_hosts_imports(name):
    importlib.import_module(f"ansible_collections.boatyard.kube.{name.removesuffix('.__init__')}")
