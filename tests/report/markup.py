"""Reads a page without a browser, and fails on any markup that is not ours."""

import re
from html.parser import HTMLParser

HOSTILE = "\"'></pre></title></svg><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}"

_TAGS = """
    a article b blockquote body br circle code dd del details div dl dt em figcaption figure footer
    g h1 h2 h3 h4 h5 h6 head header hr html i img ins li line link main meta nav ol p path pre rect
    section small span strong style summary svg table tbody td text th thead title tr tspan ul
"""
_ATTRIBUTES = """
    alt aria-current aria-hidden aria-label charset class content cx cy d dx dy height href
    http-equiv id lang loading name open r rel role src start text-anchor title width x x2 y y1 y2
"""
_ADDRESS = r"#[a-z-]+|data:,|data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self._texts = path.read_text(), [], []
        self.feed(self.source)
        self.text = " ".join("".join(self._texts).split())
        assert "default-src 'none'" in self.source
        assert len(self.all("style")) == 1
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]", self.source)

    def handle_starttag(self, tag, attrs):
        assert tag in _TAGS.split()
        for name, value in attrs:
            assert name in _ATTRIBUTES.split()
            assert name not in ("href", "src") or re.fullmatch(_ADDRESS, value)
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._texts.append(data)

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]
