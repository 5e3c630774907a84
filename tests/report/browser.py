"""Opens pages in headless Chromium, and holds each to what all of them promise."""

from tests.report.markup import Page

_WIDER_THAN_THE_SCREEN = """() => [...document.querySelectorAll('html, main > *, article')]
    .filter(e => e.scrollWidth > e.clientWidth).map(e => e.outerHTML.slice(0, 80))"""
_BACKGROUND = "getComputedStyle(document.body).backgroundColor"


class Browser:
    def __init__(self, chromium):
        self._tab = chromium.new_page(viewport={"width": 375, "height": 4000}, offline=True)
        self._complaints, self._requests = [], []
        for event in ("console", "pageerror", "dialog"):
            self._tab.on(event, lambda complaint: self._complaints.append(complaint))
        self._tab.on("request", lambda request: self._requests.append(request.url))

    def open(self, path):
        """The tab, 375 pixels wide, with everything unfolded."""
        Page(path)
        tab = self._tab
        self._complaints.clear()
        self._requests.clear()
        tab.goto(path.as_uri())
        tab.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
        backgrounds = set()
        for scheme in ("dark", "light"):
            tab.emulate_media(color_scheme=scheme)
            backgrounds.add(tab.evaluate(_BACKGROUND))
        assert len(backgrounds) == 2
        assert tab.evaluate(_WIDER_THAN_THE_SCREEN) == []
        assert self._complaints == []
        assert [url for url in self._requests if not url.startswith("data:")] == [path.as_uri()]
        return tab
