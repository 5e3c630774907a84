"""Clients, times and sizes, as people type them."""

import contextlib
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

import click

from recover_fast.clients import client_named
from recover_fast.model import Client
from recover_fast.sessions.filters import Filters

_UNITS = {
    "s sec second": timedelta(seconds=1),
    "m min minute": timedelta(minutes=1),
    "h hr hour": timedelta(hours=1),
    "d day": timedelta(days=1),
    "w wk week": timedelta(weeks=1),
    "mo month": timedelta(days=30),
    "y yr year": timedelta(days=365),
}
_DATES = ("%Y-%m-%d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y")
_DATES_BY_CUSTOM = ("%d-%m-%Y", "%m-%d-%Y")


def parse_filters(
    clients: Sequence[str], project: str | None, since: str | None, until: str | None
) -> Filters:
    return Filters(
        [parse_client(name) for names in clients for name in names.split(",")],
        project,
        None if since is None else parse_time(since, "--since"),
        None if until is None else parse_time(until, "--until", day_at=time.max),
    )


def parse_time(typed: str, option: str, *, day_at: time = time.min) -> datetime:
    """A date, a date and time, or a span before now. Local unless it names a zone."""
    text = " ".join(typed.lower().replace(",", " ").split())
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if (span := _span(text)) is not None:
            return (datetime.now() - span).astimezone()
        day = _day(text, option)
        found = datetime.combine(day, day_at) if day else datetime.fromisoformat(text.upper())
        return found.astimezone()
    raise click.BadParameter(
        f"{typed!r} is not a time. Try 2027-01-31, '2027-01-31 14:00', yesterday or 3d.",
        param_hint=option,
    )


def parse_size(typed: str, option: str) -> int:
    """Bytes, or a number of kB, MB, GB or TB (powers of 1,000) or of KiB and so on (of 1,024)."""
    match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", typed.strip().lower())
    if not match:
        raise click.BadParameter(f"{typed!r} is not a size. Try 50MB or 1.5GB.", param_hint=option)
    power = " kmgt".index(match[2] or " ")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def parse_client(name: str, option: str = "--client") -> Client:
    if client := client_named(name):
        return client
    message = f"{name!r} is not one of {', '.join(Client)}."
    raise click.BadParameter(message, param_hint=option)


def _span(text: str) -> timedelta | None:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+?)s?(?: ago)?", text):
        for names, unit in _UNITS.items():
            if match[2] in names.split():
                return unit * float(match[1])
    return None


def _day(text: str, option: str) -> date | None:
    if text in ("today", "yesterday"):
        return date.today() - timedelta(days=text == "yesterday")
    days = set()
    for form in (*_DATES, *_DATES_BY_CUSTOM):
        with contextlib.suppress(ValueError):
            days.add(datetime.strptime(re.sub("[./]", "-", text), form).date())
    if len(days) > 1:
        choices = " or ".join(sorted(map(str, days)))
        raise click.BadParameter(f"{text!r} could be {choices}. Type one.", param_hint=option)
    return days.pop() if days else None
