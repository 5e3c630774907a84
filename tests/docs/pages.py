"""The manual, parsed."""

import re

from markdown_it import MarkdownIt

from tests.support import PROJECT

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])


def name_of(page):
    return str(page.relative_to(PROJECT))


def tokens(page):
    """Blocks and what is inline in them, in the order of the page."""
    for token in MarkdownIt().enable("table").parse(page.read_text()):
        yield token
        yield from token.children or ()


def fenced(page, language):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info == language]


def code_spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def links(page):
    found = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [link for link in found if link and "://" not in link]


def anchors(page):
    """As GitHub makes them from headings."""
    parsed = list(tokens(page))
    headings = (parsed[at + 1].content for at, t in enumerate(parsed) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
