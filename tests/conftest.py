import os

import pytest
from hypothesis import HealthCheck, settings

# EXAMPLES=5000 pytest searches longer, and with fresh seeds.
settings.register_profile(
    "expertshell",
    max_examples=int(os.environ.get("EXAMPLES", 120)),
    derandomize="EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("expertshell")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Each test has an empty current folder and home."""
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
