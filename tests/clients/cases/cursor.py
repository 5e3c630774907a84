import hashlib
import json
from functools import partial

from recover_fast.model import Client, Kind
from tests.clients.cases import Expected, Fixture, Sample, case_of
from tests.clients.databases import SECRET, build, editing
from tests.support import write

CREDENTIALS = (
    ".cursor/auth.json",
    ".cursor/cli-config.json",
    ".cursor/mcp.json",
    ".config/cursor/auth.json",
)
MESSAGES = (
    {"role": "system", "content": "You are an assistant."},
    {"role": "user", "content": "<user_info>\nWorkspace Path: /src/orchard\n</user_info>"},
    {
        "role": "user",
        "content": [{"type": "text", "text": "<user_query>Count the pears.</user_query>"}],
    },
    {
        "role": "assistant",
        "content": [
            {"type": "reasoning", "text": "One a line."},
            {
                "type": "tool-call",
                "toolCallId": "t",
                "toolName": "Shell",
                "args": {"command": "wc"},
            },
        ],
    },
    {
        "role": "tool",
        "content": [
            {"type": "tool-result", "toolCallId": "t", "toolName": "Shell", "result": "41"}
        ],
    },
    {"role": "assistant", "content": [{"type": "text", "text": "Forty-one."}]},
)


def ide(home, base=".config"):
    user = home / base / "Cursor/User"
    write(user / "workspaceStorage/w1/workspace.json", '{"folder":"file:///src/boat%20yard"}')
    build(user / "workspaceStorage/w1/state.vscdb", "cursor/schema.sql", "cursor/workspace.sql")
    return build(user / "globalStorage/state.vscdb", "cursor/schema.sql", "cursor/global.sql")


def protobuf_field(number, value):
    length, prefix = len(value), bytearray([number << 3 | 2])
    while length > 0x7F:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + value


def store(folder, messages=MESSAGES):
    """Every other message is wrapped in protobuf, and one more blob is not listed in the root."""
    blobs = [json.dumps(message).encode() for message in messages]
    blobs[1::2] = [b"\x08\x96\x01" + protobuf_field(4, blob) for blob in blobs[1::2]]
    root = b"".join(protobuf_field(1, hashlib.sha256(blob).digest()) for blob in blobs)
    root += protobuf_field(8, bytes(32)) + b"\x50\x01"
    meta = {
        "agentId": folder.name,
        "blobEncryptionKey": SECRET,
        "latestRootBlobId": hashlib.sha256(root).hexdigest(),
        "name": "New Agent",
        "createdAt": 1780000000000,
    }
    with editing(folder / "store.db") as database:
        database.execute("CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB)")
        database.execute("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)")
        database.execute("INSERT INTO meta VALUES ('0', ?)", [json.dumps(meta).encode().hex()])
        for blob in (*blobs, b'{"role":"user","content":"Unreachable."}', root):
            database.execute(
                "INSERT INTO blobs VALUES (?, ?)", [hashlib.sha256(blob).hexdigest(), blob]
            )
    return folder / "store.db"


def chats_of(home, cwd):
    return home / ".cursor/chats" / hashlib.md5(cwd.encode()).hexdigest()


def cli_stores(home):
    store(chats_of(home, "/src/orchard") / "hashed")
    store(
        home / ".config/cursor/acp-sessions/titled", [{"role": "user", "content": "Prune in May?"}]
    )
    write(
        home / ".config/cursor/acp-sessions/titled/meta.json",
        '{"cwd":"/src/vines","title":"Pruning","createdAtMs":1780000000000}',
    )
    write(
        home / ".cursor/projects/src-orchard/agent-transcripts/hashed/hashed.jsonl",
        '{"role":"user","message":{"content":"<user_query>Count the pears.</user_query>"}}\n',
    )


case = partial(case_of, Client.CURSOR, CREDENTIALS)


YARD = "/src/boat yard"
APP = "/src/my_app"

CASES = [
    case(
        "ide",
        ide,
        Expected(
            id="current",
            title="Tide table",
            cwd="/src/harbour",
            prompts=("Print the tides.", "Use metres."),
            rewound=("Use feet.",),
            answers=("In metres now.",),
            calls=("run_terminal_cmd", "edit_file_v2"),
            failures=1,
            thoughts=1,
        ),
        Expected(
            id="child",
            cwd="/src/harbour",
            kind=Kind.SUBAGENT,
            parent="current",
            prompts=("Find the gauge.",),
        ),
        Expected(
            id="headed",
            title="Buoy colours",
            cwd=YARD,
            archived=True,
            prompts=("Which side is green?",),
        ),
        Expected(
            id="inline",
            title="Boat name",
            cwd=YARD,
            prompts=("Name the boat.",),
            answers=("Petrel.",),
        ),
        Expected(id="rowless", title="Which knot holds?", cwd=YARD, prompts=("Which knot holds?",)),
        Expected(
            id="tab",
            title="Anchor weight",
            cwd=YARD,
            prompts=("How heavy an anchor?",),
            answers=("Twelve kilos.",),
        ),
    ),
    case(
        "cli",
        cli_stores,
        Expected(
            id="hashed",
            title="Count the pears.",
            cwd="/src/orchard",
            prompts=("Count the pears.",),
            answers=("Forty-one.",),
            calls=("Shell",),
            thoughts=1,
        ),
        Expected(id="titled", title="Pruning", cwd="/src/vines", prompts=("Prune in May?",)),
    ),
    case(
        "transcripts",
        Fixture("cursor/transcripts", ".cursor"),
        Expected(
            id="nested",
            title="Tidy the header.",
            cwd=APP,
            prompts=("Tidy the header.",),
            answers=("Tidying.",),
            calls=("StrReplace",),
            results=0,
        ),
        Expected(id="helper", kind=Kind.SUBAGENT, parent="nested", prompts=("List the macros.",)),
        Expected(
            id="flat", title="Explain the makefile.", cwd=APP, prompts=("Explain the makefile.",)
        ),
        Expected(
            id="plain",
            cwd=APP,
            prompts=("Why does the log say\nassistant:\ntwice?",),
            answers=("It is printed in a loop.",),
            calls=("Grep",),
            thoughts=1,
        ),
    ),
    case(
        "sample",
        Sample("cursor"),
        Expected(
            id="5d0c7e1a-3b52-4f86-9a14-6c2e8b7d4f01",
            title="ls",
            cwd="/home/dev/cursor-probe",
            prompts=("ls",),
            calls=("Shell", "Write", "Read", "StrReplace", "Glob", "Grep", "Shell"),
            results=0,
        ),
        Expected(
            id="00000000-0016-4016-8016-000000000016",
            title="Synthetic v0.16 Composer session",
            cwd="/fixture/v016/project",
            prompts=("Synthetic question alpha.",),
            rewound=("Synthetic empty-ID compatibility turn.",),
            calls=("read_file", "search"),
        ),
        warns=True,  # Three of the chat's headers have no bubble under their key.
    ),
    case(
        "second-sample",
        Sample("more/cursor"),
        Expected(
            id="8e41b6c9-72d3-4a05-b1f8-0d9c3a5e7b22",
            cwd=None,
            prompts=("run ls command", "now show me the git status"),
            calls=("Shell", "Shell"),
            results=0,
        ),
    ),
]
