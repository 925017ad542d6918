import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker gets one core
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

REAL_DATA = os.environ.get("OCTLIB_DATA") and Path(os.environ["OCTLIB_DATA"]).resolve()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test touches the user's cache or data, or depends on a GPU or on the number of cores."""
    monkeypatch.setenv("OCTLIB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OCTLIB_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("OCTLIB_DEVICE", "cpu")
    monkeypatch.setenv("OCTLIB_WORKERS", "1")


@pytest.fixture
def real(monkeypatch):
    """The folder of a real data set, or a skip."""

    def folder(name):
        if not REAL_DATA or not (REAL_DATA / name).is_dir():
            pytest.skip(f"needs {name} in the folder that OCTLIB_DATA names")
        monkeypatch.setenv("OCTLIB_DATA", str(REAL_DATA))
        return REAL_DATA / name

    return folder
