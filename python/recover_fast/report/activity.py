"""Sessions over time, in periods that suit how long the history is."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from enum import StrEnum

from msgspec import Struct

from recover_fast.model import Client, Kind, Session

_FEWEST_DAYS = 14
_MOST_DAYS = 70
_MOST_WEEKS = 70
_MOST_YEARS = 8


class Unit(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


class Period(Struct):
    start: date
    label: str
    sessions: Counter[Client]
    bytes: Counter[Client]
    """Of subagents too."""


class Activity(Struct, frozen=True):
    unit: Unit
    periods: list[Period]
    undated: int
    """Sessions with no date, or with one that cannot be right."""

    @property
    def sessions_top(self) -> int:
        return _axis_top(max(period.sessions.total() for period in self.periods))

    @property
    def bytes_top(self) -> int:
        return _axis_top(max(period.bytes.total() for period in self.periods))


def activity(sessions: Iterable[Session]) -> Activity:
    latest = date.today() + timedelta(days=1)
    earliest = date(latest.year - _MOST_YEARS, 1, 1)
    dated, undated = [], 0
    for session in sessions:
        day = _local_day(session.started_at or session.updated_at)
        if day and earliest <= day <= latest:
            dated.append((day, session))
        else:
            undated += session.kind is Kind.MAIN
    if not dated:
        return Activity(Unit.DAY, [], undated)
    last = max(day for day, _ in dated)
    first = min(min(day for day, _ in dated), last - timedelta(_FEWEST_DAYS - 1))
    span = (last - first).days
    unit = Unit.DAY if span < _MOST_DAYS else Unit.WEEK if span < 7 * _MOST_WEEKS else Unit.MONTH
    periods: list[Period] = []
    by_day = {}
    for day in _days(first, last):
        start = _start_of(day, unit)
        if not periods or periods[-1].start != start:
            label = f"{start:%b %Y}" if unit is Unit.MONTH else f"{start.day} {start:%b %Y}"
            periods.append(Period(start, label, Counter(), Counter()))
        by_day[day] = periods[-1]
    for day, session in dated:
        by_day[day].sessions[session.client] += session.kind is Kind.MAIN
        by_day[day].bytes[session.client] += session.bytes
    return Activity(unit, periods, undated)


def _axis_top(highest: int) -> int:
    """A round number, no less than `highest`, whose half is whole."""
    power: int = 10 ** int(math.log10(max(highest, 1)))
    tops = (power * tenths // 10 for tenths in (10, 12, 16, 20, 30, 40, 60, 80, 100))
    return next(top for top in tops if top >= max(highest, 1) and top % 2 == 0)


def _local_day(time: datetime | None) -> date | None:
    try:
        return time.astimezone().date() if time else None
    except (ValueError, OverflowError):  # The first or last day that a date can hold.
        return None


def _days(first: date, last: date) -> Iterator[date]:
    return map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))


def _start_of(day: date, unit: Unit) -> date:
    if unit is Unit.MONTH:
        return day.replace(day=1)
    return day - timedelta(day.weekday()) if unit is Unit.WEEK else day
