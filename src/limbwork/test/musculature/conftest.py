"""The oracle."""

import pytest


@pytest.fixture(scope="session")
def opensim():
    module = pytest.importorskip("opensim")
    module.Logger.removeFileSink()
    module.Logger.setLevelString("off")
    return module
