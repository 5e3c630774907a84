import os
import shutil

import pytest

from tests.recovery.world import World
from tests.report.browser import Browser


@pytest.fixture
def world(home, tmp_path):
    return World(home, tmp_path)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    environment = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": os.environ["PATH"]}
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, env=environment)
        yield Browser(chromium)
        chromium.close()
