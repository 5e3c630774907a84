import pytest

from tests.journal import world


@pytest.fixture
def root(home):
    return world.build(home / "client")
