"""Reads the one session that a test has put in its home."""

import json

import recover_fast
from recover_fast.model import EventKind
from tests.support import write


def write_json(path, value):
    return write(path, json.dumps(value, indent=2))


def listed():
    return list(recover_fast.list_sessions(subagents=True))


def opened():
    (session,) = listed()
    return recover_fast.open_session(session)


def story():
    """Its texts in order, less what the client injected. A rewound one starts with `~`."""
    events = opened().all_events()
    return ["~" * e.rewound + e.text for e in events if e.kind is not EventKind.SYSTEM]


def events_of(kind):
    return [event for event in opened().all_events() if event.kind is kind]
