"""Sizes, counts and spans of time, as people type them in an option or the config.

Each function raises ValueError with a sentence that names the value and what to type instead.
"""

import re
import unicodedata
from datetime import timedelta
from decimal import Decimal

_NUMBER = r"\d[\d ,._']{0,30}(?<=\d)|[.,]?\d+"
_GROUPED = re.compile(r"\d{1,3}(?:[ _']\d{3})+(?:\.\d+)?|\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_SIZE_UNIT = re.compile(r"(?:([kmgt])(i|ibi|ebi|ilo|ega|iga|era)?)?(?:b|bytes?)?")
_SPAN_UNITS = {
    "s sec second": timedelta(seconds=1),
    "m min minute": timedelta(minutes=1),
    "h hr hour": timedelta(hours=1),
    "d day": timedelta(days=1),
    "w wk week": timedelta(weeks=1),
    "mo month": timedelta(days=30),
    "y yr year": timedelta(days=365),
}
_SPAN_PART = re.compile(r"(\d{1,9}(?:\.\d+|,\d\d?)?|an? |last ) ?([a-z]+?)s?(?![a-z]),? ?(?:and )?")


def plain(typed: str) -> str:
    """In lower case, with ordinary digits and single ordinary spaces."""
    return " ".join(unicodedata.normalize("NFKC", typed).lower().split())


def count_in(typed: str) -> int:
    number = _number(plain(typed))
    if number is None or number % 1:
        raise ValueError(f"{typed!r} is not a whole number.")
    return int(number)


def bytes_in(typed: str) -> int:
    """Bytes, or a number of kB, MB, GB or TB (powers of 1,000) or of KiB and so on (of 1,024)."""
    parts = re.fullmatch(rf"({_NUMBER}) ?([a-z]*)", plain(typed))
    unit = parts and _SIZE_UNIT.fullmatch(parts[2])
    if not parts or not unit or (number := _number(parts[1], has_unit=bool(unit[1]))) is None:
        raise ValueError(f"{typed!r} is not a size. Try 50MB or 1.5GB.")
    base = 1024 if unit[2] in ("i", "ibi", "ebi") else 1000
    return int(number * base ** " kmgt".index(unit[1] or " "))


def days_in(typed: str) -> float:
    """A number of days, or a span. It decides what is deleted, so `3m` is not guessed at."""
    text = plain(typed)
    if months := re.fullmatch(r"([\d.,]+) ?m", text):
        raise _months_or_minutes(typed, months[1])
    if (span := span_in(f"{text}d" if text[-1:].isdecimal() else text)) is None:
        raise ValueError(f"{typed!r} is not an age. Try 30 (days), 2w or 6mo.")
    return span / timedelta(days=1)


def span_in(typed: str) -> timedelta | None:
    """Such as `3d`, `1h30m`, `a week ago` or `last month`. None if it is no span."""
    if months := re.fullmatch(r"\s*([\d.,]+) ?M(?: ago)?\s*", typed):
        raise _months_or_minutes(typed, months[1])
    text = plain(typed).removesuffix(" ago")
    if not text or _SPAN_PART.sub("", text):
        return None
    total = timedelta()
    for amount, name in _SPAN_PART.findall(text):
        unit = next((unit for names, unit in _SPAN_UNITS.items() if name in names.split()), None)
        if unit is None or re.search(r"\dms\b", text):
            return None
        try:
            total += unit * (float(amount.replace(",", ".")) if amount[0].isdecimal() else 1)
        except OverflowError:
            return None
    return total


def _months_or_minutes(typed: str, amount: str) -> ValueError:
    return ValueError(f"{typed!r} could be months or minutes. Type {amount}mo or {amount}min.")


def _number(text: str, *, has_unit: bool = False) -> Decimal | None:
    if has_unit and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        whole, fraction = text.replace(",", ""), text.replace(",", ".")
        raise ValueError(f"{text!r} could be {whole} or {fraction}. Type one.")
    if _GROUPED.fullmatch(text) and not text.startswith("0"):
        return Decimal(re.sub("[ _',]", "", text))
    if re.fullmatch(r"\d{0,20}[.,]?\d{1,20}", text):
        return Decimal(text.replace(",", "."))
    return None
