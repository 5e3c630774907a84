"""Turns a template into the bytes of a page that can neither run nor fetch anything."""

import base64
import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

import jinja2
from markupsafe import Markup

from recover_fast.system.html import escape_html
from recover_fast.system.native import VERSION
from recover_fast.system.text import folder_name, harmless, local_time, plural, size

_BLOCK_BYTES = 1 << 16
_SLICE_CHARACTERS = 1 << 20
_LOADER = jinja2.PackageLoader(__package__)
_Mask = Callable[[str], str]


def render(page: str, mask: _Mask | None = None, /, **values: object) -> Iterator[bytes]:
    """`page.html`, styled by `base.css` and `page.css`, in pieces as `values` are consumed.

    `mask` is applied to every text that is put into the page.
    """
    environment = _masking_environment(mask) if mask else _environment()
    style = "".join(_LOADER.get_source(environment, f"{name}.css")[0] for name in ("base", page))
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    pieces = environment.get_template(f"{page}.html").generate(
        values,
        style=Markup(style),
        style_hash=digest,
        version=VERSION,
        made_at=datetime.now(UTC),
    )
    return _in_blocks(pieces)


def slices(text: str) -> Iterable[str]:
    """A long text in parts: on its way to the page, each is copied several times."""
    return (text,) if len(text) <= _SLICE_CHARACTERS else _long_slices(text)


def _long_slices(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        # At a line's end where there is one, so as to split no CRLF and no colour code.
        limit = start + _SLICE_CHARACTERS
        end = text.rfind("\n", start, limit) + 1 or limit
        yield text[start:end]
        start = end


def _in_blocks(pieces: Iterator[str]) -> Iterator[bytes]:
    block = bytearray()
    for piece in pieces:
        block += piece.encode()
        if len(block) >= _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_LOADER,
        autoescape=True,
        finalize=_escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        size=size,
        plural=plural,
        time=local_time,
        folder=folder_name,
        number="{:,}".format,
        percent="{:.2%}".format,
        words=lambda code: code.replace("_", " "),
        ticks=_with_code,
        slices=slices,
    )
    environment.globals.update(size=size)
    return environment


def _masking_environment(mask: _Mask) -> jinja2.Environment:
    """The filters come first, since a name that they have cut or marked up has lost its shape."""
    environment = _environment().overlay(
        finalize=lambda value: _escaped(mask(value) if type(value) is str else value)
    )
    environment.filters = environment.filters | {
        "folder": lambda path: folder_name(path and mask(path)),
        "ticks": lambda message: _with_code(mask(message)),
    }
    return environment


def _with_code(message: str) -> Markup:
    """Our own messages put commands and options in backticks."""
    parts = enumerate(harmless(message).split("`"))
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in parts)


def _escaped(value: object) -> object:
    """Jinja's own escaping, which gets the rest, would leave control characters in."""
    return Markup(escape_html(value)) if type(value) is str else value
