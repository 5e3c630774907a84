"""Clients, times and sizes, as people type them."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta

import click

from recover_fast.clients import client_named
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.sessions.filters import Filters
from recover_fast.system import amounts
from recover_fast.system.text import did_you_mean

_DATES = ("%Y-%m-%d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y")
_DATES_BY_CUSTOM = ("%d-%m-%Y", "%m-%d-%Y")
_WEEKDAY = r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)? "
_CLOCK = re.compile(
    r"(?:^| (?:at )?|(?<=\d)t)(\d\d?)(?=:| ?[ap]m)(?::(\d\d)(?::(\d\d(?:\.\d+)?))?)?"
    r"(?: ?([ap]m))?(?: ?(z|utc|gmt))?(?: ?([+-]\d\d(?::?\d\d)?))?(?= |$)"
)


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
    text = amounts.plain(typed.replace(",", " "))
    with _blaming(option):
        span = timedelta() if text == "now" else amounts.span_in(typed)
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if span is not None:
            return (datetime.now(UTC) - span).astimezone()
        rest, clock = _without_clock(text)
        if day := _day(rest or ("today" if clock else ""), option):
            return datetime.combine(day, clock or day_at).astimezone()
        return datetime.fromisoformat(text.upper()).astimezone()
    raise click.BadParameter(
        f"{typed!r} is not a time. Try 2027-01-31, '2027-01-31 14:00', yesterday or 3d.",
        param_hint=option,
    )


def parse_size(typed: str, option: str) -> int:
    with _blaming(option):
        return amounts.bytes_in(typed)


def parse_age(typed: str) -> float:
    """In days."""
    try:
        return amounts.days_in(typed)
    except ValueError as error:
        hint = "A number alone counts days."
        raise RecoverFastError("older_than_invalid", str(error), hint) from error


def parse_client(name: str, option: str = "--client") -> Client:
    if client := client_named(name):
        return client
    message = f"{name!r} is not one of {', '.join(Client)}.{did_you_mean(name, Client)}"
    raise click.BadParameter(message, param_hint=option)


@contextlib.contextmanager
def _blaming(option: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=option) from error


def _without_clock(text: str) -> tuple[str, time | None]:
    """The time of day may stand anywhere: `date` and Git print it before the year."""
    if not (clock := _CLOCK.search(text)):
        return text, None
    hour, minute, second, half, utc, offset = clock.groups()
    if half:
        hour = datetime.strptime(hour, "%I").hour + 12 * (half == "pm")
    rest = f"{text[: clock.start()]}{text[clock.end() :]}".strip()
    if late := re.search(r" ([+-]\d{4})$", rest):
        rest, offset = rest[: late.start()], late[1]
    zone = offset or ("Z" if utc else "")
    return rest, time.fromisoformat(f"{hour:0>2}:{minute or '00'}:{second or '00'}{zone}")


def _day(text: str, option: str) -> date | None:
    if text in ("today", "yesterday"):
        return date.today() - timedelta(days=text == "yesterday")
    bare = re.sub(rf"{_WEEKDAY}|(?<=\d)(?:st|nd|rd|th)\b|\.(?= )", "", text)
    days = set()
    for form in (*_DATES, *_DATES_BY_CUSTOM):
        with contextlib.suppress(ValueError):
            days.add(datetime.strptime(re.sub("[./]", "-", bare), form).date())
    if len(days) > 1:
        choices = " or ".join(sorted(map(str, days)))
        raise click.BadParameter(f"{text!r} could be {choices}. Type one.", param_hint=option)
    return days.pop() if days else None
