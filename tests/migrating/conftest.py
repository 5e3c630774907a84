import pytest


@pytest.fixture
def project(tmp_path):
    path = tmp_path.resolve() / "shop"
    path.mkdir()
    return path
