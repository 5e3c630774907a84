import pytest

from tests.recovery.world import World


@pytest.fixture
def world(home, tmp_path):
    return World(home, tmp_path)
