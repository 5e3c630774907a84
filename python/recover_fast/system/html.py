"""Untrusted text and Markdown as HTML."""

from recover_fast import _native
from recover_fast.system.text import harmless, without_colours

escape_html = _native.escape_html
"""`without_colours`, `harmless` and escaping, all in one pass."""


def markdown_html(text: str) -> str:
    """HTML with no script, link, image or style: those stay text."""
    html = _native.markdown_html(harmless(without_colours(text)))
    # A character reference can spell a control character.
    return harmless(html) if "&" in text else html
