"""Gemini CLI's clean-up, which goes by the time inside a session."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from recover_fast.clients.common.problems import Problem
from recover_fast.clients.mender import Expiry, Mender, clean_up
from recover_fast.model import Session
from recover_fast.system.files import read_regular
from recover_fast.system.limits import MIB
from recover_fast.system.loose_json import load_json

_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_STRING_OR_COMMENT = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


class _Retention(Struct, frozen=True, rename="camel"):
    enabled: bool = True
    max_age: str = "30d"


class _General(Struct, frozen=True, rename="camel"):
    session_retention: _Retention = _Retention()


class _Settings(Struct):
    # The file also holds secrets. Nothing but this key is ever decoded.
    general: _General = _General()


class GeminiMender(Mender):
    def circumstances(self, session: Session, *, named: bool) -> Iterator[Problem]:
        yield from super().circumstances(session, named=named)
        yield from clean_up(self.expiry(session), named=named)

    def expiry(self, session: Session) -> Expiry | None:
        if not (self._days and session.updated_at) or session.parent_id:
            return None
        setting = "raise general.sessionRetention.maxAge in its settings.json"
        return Expiry("Gemini CLI", session.updated_at.timestamp(), self._days, setting)

    @cached_property
    def _days(self) -> float | None:
        """None if the clean-up is off."""
        folder = self.settings.home.folder("", "GEMINI_CLI_HOME")
        retention = _Retention()
        with contextlib.suppress(OSError, ValueError):
            path = os.path.realpath(os.path.join(folder, ".gemini", "settings.json"))
            data = _STRING_OR_COMMENT.sub(rb"\1", read_regular(path, MIB).data)
            retention = load_json(data, _Settings).general.session_retention
        age = re.fullmatch(r"(\d{1,9})([hdwm])", retention.max_age)
        return int(age[1]) * _DAYS[age[2]] if age and retention.enabled else None


MENDER = GeminiMender
