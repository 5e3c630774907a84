"""The times that clients write, as UTC datetimes, and back to text."""

from datetime import UTC, datetime

_EARLIEST_MILLISECONDS = 100_000_000_000  # 1973; as seconds it would be the year 5138.


def moment(value: object) -> datetime | None:
    """An ISO 8601 time (UTC if it names no zone), or epoch seconds or milliseconds.

    None for anything else, so a field can be passed as it was decoded.
    """
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            if time.tzinfo is UTC:
                return time
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if value and isinstance(value, (int, float)):
            seconds = value / 1000 if value >= _EARLIEST_MILLISECONDS else value
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def timestamp(time: datetime) -> str:
    """A UTC time, to the second."""
    return f"{time.isoformat()[:19]}Z"
