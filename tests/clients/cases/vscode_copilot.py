import contextlib
import json
import sqlite3

from recover_fast.model import Client
from tests.clients.cases import Case, Expected, Fixture, Sample
from tests.support import write

BOAT = "C:\\Users\\ann\\my boat"


def lay_out_database(home):
    storage = home / "Library/Application Support/VSCodium/User/workspaceStorage/9f8e"
    write(storage / "workspace.json", '{"workspace": "file:///Users/ann/kite/all.code-workspace"}')
    request = {"message": "How long is the string?", "response": [{"value": "Forty metres."}]}
    chats = [
        {"sessionId": "77777777", "creationDate": 1700000000000, "requests": [request]},
        {"sessionId": "88888888", "creationDate": 1700000000000, "requests": []},
    ]
    with contextlib.closing(sqlite3.connect(storage / "state.vscdb")) as database, database:
        database.execute("CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)")
        database.execute(
            "INSERT INTO ItemTable VALUES ('interactive.sessions', ?)", (json.dumps(chats),)
        )


CASES = [
    Case(
        client=Client.VSCODE_COPILOT,
        name="0.47.0",
        lay_out=Sample("vscode-copilot"),
        credentials=(".config/Code/User/mcp.json",),
        sessions=(
            Expected(
                id="35a2ecbc-1144-4ac2-993e-1ca6850280a3",
                title="fix the failing login bug",
                cwd="/Users/budi-fixture/workspaces/vscode-0.47.0-chat",
                prompts=("fix the failing login bug", "add a new button to the dashboard"),
                answers=(),
                calls=("replace_string_in_file", "read_file"),
                results=0,
            ),
        ),
    ),
    Case(
        client=Client.VSCODE_COPILOT,
        name="empty-window",
        lay_out=Sample("more/vscode-copilot"),
        sessions=(
            Expected(
                id="d88dcb3c-e25a-4a3a-a78c-65f6fff39273",
                title="Sanitized title",
                cwd=None,
                prompts=("synthetic v5 user prompt for fixture only",),
                answers=(),
            ),
        ),
    ),
    Case(
        client=Client.VSCODE_COPILOT,
        name="windows",
        lay_out=Fixture("vscode-copilot", "AppData/Roaming/Code - Insiders"),
        credentials=("AppData/Roaming/Code - Insiders/User/globalStorage/state.vscdb",),
        sessions=(
            Expected(
                id="66666666-0000-4000-8000-000000000000",
                title="Mend the sail.",
                cwd=BOAT,
                prompts=("Mend the sail.", "Paint it blue."),
                rewound=("Paint it red.",),
                answers=("I patched sail.txt.",),
                thoughts=1,
                calls=("run_in_terminal", "runSubagent", "replace_string_in_file"),
                failures=1,
                inline_calls=1,
            ),
            Expected(
                id="66666666-0000-4000-8000-000000000001",
                title="Naming",
                cwd=BOAT,
                prompts=("Name the boat.",),
                answers=("Wren.",),
            ),
            Expected(
                id="66666666-0000-4000-8000-000000000002",
                title="Check the rudder.",
                cwd=BOAT,
                prompts=("Check the rudder.",),
                calls=("read_file",),
                failures=1,
            ),
            Expected(
                id="66666666-0000-4000-8000-000000000003",
                title="What is a keel?",
                cwd=None,
                prompts=("What is a keel?",),
            ),
        ),
    ),
    Case(
        client=Client.VSCODE_COPILOT,
        name="database",
        lay_out=lay_out_database,
        sessions=(
            Expected(
                id="77777777",
                title="How long is the string?",
                cwd="/Users/ann/kite",
                prompts=("How long is the string?",),
                answers=("Forty metres.",),
            ),
        ),
    ),
]
