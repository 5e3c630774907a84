"""Regenerates docs/images/browse.png. Needs Chromium: `python -m tests.browse.screenshot`."""

import asyncio
import io
import os
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import TerminalTheme

from recover_fast.browse.app import Browser
from recover_fast.system.settings import Settings
from tests.browse import sample
from tests.browse.driving import settle
from tests.support import PROJECT

IMAGE = PROJECT / "docs/images/browse.png"
COLUMNS, LINES = 124, 36
_CELL, _LINE, _MARGIN = 9.03125, 18, 12
_PALETTE = "1b1e24 f07178 98c379 e5c07b 61afef c678dd 56b6c2 d7dae0 5c6370"
_PAGE = f"""<meta charset="utf-8"><style>{{stylesheet}}</style>
<body style="margin: {_MARGIN}px; color: {{foreground}}; background: {{background}}">
<pre style="margin: 0; font: 15px/{_LINE}px 'DejaVu Sans Mono', Menlo">{{code}}</pre>"""


async def screen_as_html():
    browser = Browser(None, Settings.load())
    async with browser.run_test(size=(COLUMNS, LINES)) as pilot:
        await settle(pilot)
        console = Console(width=COLUMNS, file=io.StringIO(), record=True)
        console.print(browser.screen._compositor.render_update(full=True))
    colors = [tuple(bytes.fromhex(color)) for color in _PALETTE.split()]
    theme = TerminalTheme(colors[0], colors[7], colors[:8], [colors[8], *colors[1:8]])
    return console.export_html(theme=theme, code_format=_PAGE)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        sample.fill(home)
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=path)
        page = asyncio.run(screen_as_html())
        IMAGE.parent.mkdir(exist_ok=True)
        width, height = round(COLUMNS * _CELL) + 2 * _MARGIN, LINES * _LINE + 2 * _MARGIN
        with sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = chromium.new_page(
                viewport={"width": width, "height": height}, device_scale_factor=1.5, offline=True
            )
            tab.set_content(page)
            tab.screenshot(path=IMAGE)
    print(IMAGE)


if __name__ == "__main__":
    main()
