import pytest

from tests.real_clients.clients import ClaudeCode, Codex


@pytest.fixture
def claude(home):
    return ClaudeCode(home)


@pytest.fixture
def codex(home):
    return Codex(home)
