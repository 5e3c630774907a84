import pytest

from tests.rebuilding.agents import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path.resolve())
