from functools import partial

import zstandard

from recover_fast.model import Client, Kind
from tests.clients.cases import Expected, Fixture, Sample, Starts, case_of
from tests.clients.databases import build
from tests.support import FIXTURES, jsonl, write

AGENT = ".openclaw/agents/main"
CREDENTIALS = (
    f"{AGENT}/agent/auth-profiles.json",
    ".openclaw/openclaw.json",
    ".openclaw/credentials/oauth.json",
)
WORKSPACE = "/home/dev/.openclaw/workspace"


def one_prompt(session_id, text):
    return jsonl(
        {"type": "session", "id": session_id, "timestamp": "2026-03-01T00:00:00Z"},
        {"type": "message", "id": "a", "message": {"role": "user", "content": text}},
    )


def migrated(home):
    agent = home / AGENT
    cold = (FIXTURES / "openclaw/cold.jsonl").read_bytes()
    write(agent / "sessions/cold/f0.jsonl.zst", zstandard.compress(cold))
    write(
        agent / "sessions/deleted.jsonl.deleted.2026-03-02T00-00-00.000Z.0a1b.zst",
        zstandard.compress(one_prompt("deleted", "Cancel my ticket.")),
    )
    write(
        agent / "session-sqlite-import-archive/current.jsonl.imported-1",
        one_prompt("current", "When is the last train?"),
    )
    scripts = ("openclaw/schema.sql", "openclaw/sessions.sql")
    return build(agent / "agent/openclaw-agent.sqlite", *scripts)


case = partial(case_of, Client.OPENCLAW, CREDENTIALS)


CASES = [
    case(
        "database",
        migrated,
        Expected(
            id="current",
            title="Train times",
            cwd="/src/rail",
            prompts=("When is the last train?",),
            rewound=("And on Sundays?",),
            calls=("exec",),
        ),
        Expected(
            id="child", kind=Kind.SUBAGENT, parent="current", prompts=("Fetch the timetable.",)
        ),
        Expected(
            id="frozen",
            title="Walking club",
            cwd="/src/hills",
            forked_from="current",
            archived=True,
            prompts=('Where is "High Stile"?',),
        ),
        Expected(id="packed", title="Is there a dining car?", prompts=("Is there a dining car?",)),
        Expected(id="deleted", archived=True, prompts=("Cancel my ticket.",)),
        Expected(id="reset", archived=True, prompts=("Book a sleeper.",)),
    ),
    case(
        "files",
        Fixture("openclaw/files", ".clawdbot/agents/main/sessions"),
        Expected(
            id="forked",
            title="Soup recipe",
            cwd="/src/kitchen",
            prompts=("Plan a soup.", "Use leeks."),
            rewound=("Use turnips.", "By the way, is it raining?"),
            answers=("Leek soup.",),
            calls=("read",),
            failures=1,
            thoughts=1,
            compactions=1,
        ),
        Expected(id="helper", kind=Kind.SUBAGENT, parent="forked", prompts=("Count the onions.",)),
        Expected(id="hooked", title=None, prompts=()),
        Expected(id="again", prompts=("Sharpen the knives.", "Oil the board.")),
    ),
    case(
        "sample",
        Sample("openclaw"),
        Expected(
            id="596721bc-e615-4437-9e9e-f1138fe0555f",
            title="capture turn 1",
            cwd=WORKSPACE,
            forked_from="95256a97-e3b0-4b25-a9d4-053f1417b194",
            prompts=tuple(f"capture turn {n}" for n in range(1, 6)),
            answers=(Starts("stub reply"),) * 5,
            compactions=2,
        ),
        Expected(
            id="2b4c8b43-93b6-4e69-9cc6-d155f723b053",
            title=None,
            cwd=WORKSPACE,
            archived=True,
            prompts=(),
            answers=(Starts("stub reply 54"),),
        ),
        Expected(
            id="openclaw-session-0001",
            cwd="/home/user/workspace",
            prompts=("What files are in the workspace?",),
            calls=("bash",),
            thoughts=1,
        ),
    ),
    case(
        "second-sample",
        Sample("more/openclaw"),
        Expected(
            id="1e5ebd1b-8555-4d10-ad34-4053aa284840",
            cwd=WORKSPACE,
            prompts=("hello from the ordinary local turn",),
            answers=(Starts("stub reply 25"),),
        ),
    ),
]
