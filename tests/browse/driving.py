"""Drives the browser with keys, and reads what a person would see."""

import asyncio
import contextlib
import functools
import time

from recover_fast.browse.app import Browser
from recover_fast.browse.dialogs import Dialog
from recover_fast.system.settings import Settings

_PATIENCE_SECONDS = 30


async def settle(pilot):
    """Until all work is done, or waits for an answer."""
    app, deadline, quiet = pilot.app, time.monotonic() + _PATIENCE_SECONDS, 0
    while quiet < 2 and app.is_running and not app._exit:
        assert time.monotonic() < deadline, screen_of(app)
        await pilot.pause(0.005)
        working = {worker.group for worker in app.workers if not worker.is_finished}
        is_asking = isinstance(app.screen, Dialog)
        quiet = 0 if working - ({"action"} if is_asking else set()) else quiet + 1


def screen_of(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        """Gives the screen after the last."""
        for key in keys:
            await self.pilot.press(key)
            await settle(self.pilot)
        return self.screen

    async def type(self, text):
        self.app.focused.value = ""
        await self.pilot.press(*text)
        await settle(self.pilot)
        return self.screen

    async def search(self, text):
        await self.press("/")
        await self.type(text)
        return await self.press("enter")

    @property
    def screen(self):
        return screen_of(self.app)

    @property
    def tree(self):
        """The left pane's lines, without its borders."""
        lines = (line.split("│")[1] for line in self.screen.splitlines() if line.startswith("│"))
        return [" ".join(line.split()) for line in lines if line.strip()]

    def row(self, text):
        (line,) = (line for line in self.tree if text in line)
        return line


@contextlib.asynccontextmanager
async def browsing(size=(160, 40), filters=None, home=None):
    options = ("--home", str(home)) if home else ()
    async with Browser(filters, Settings.load(home=home), options).run_test(size=size) as pilot:
        await settle(pilot)
        yield Person(pilot)


def driven(test):
    """Lets a test be a coroutine."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run
