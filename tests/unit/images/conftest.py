from pathlib import Path

import pytest


@pytest.fixture
def shared_data():
    folder = Path(__file__).resolve().parents[4] / "shared/data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
