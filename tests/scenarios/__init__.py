import pytest

# A failed assertion in a shared step then shows its values, as one in a test does.
pytest.register_assert_rewrite(*(f"{__name__}.{name}" for name in ("readme", "recovery", "rotation", "upgrading")))
