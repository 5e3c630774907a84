"""A made-up home that looks lived in, for the screenshot."""

import json
import os
import re
import uuid
from datetime import UTC, datetime, timedelta

from tests.finding.transcripts import call, result
from tests.support import jsonl, write

FEATURED = "Cart total is off by a cent"

_TALK = (
    ("user", "The cart total is a cent off when two coupons apply. Can you find out why?"),
    ("assistant", "I'll start with where the discounts are added up."),
    ("assistant", call("t1", "Grep", pattern="apply_coupon", path="src/")),
    ("user", result("t1", "src/cart/totals.py:41\nsrc/cart/totals.py:58\ntests/test_cart.py:12")),
    ("assistant", call("t2", "Read", file_path="src/cart/totals.py")),
    ("user", result("t2", '"""Totals, discounts and tax."""' + "\n " * 85)),
    (
        "assistant",
        "Each coupon rounds its own discount, so two roundings can go the same way. I'll keep "
        "the exact amounts, and round once at the end.",
    ),
    ("assistant", call("t3", "Edit", file_path="src/cart/totals.py")),
    ("user", result("t3", "The file has been updated.")),
    ("assistant", call("t4", "Bash", command="pytest tests/test_cart.py -q")),
    ("user", result("t4", "24 passed in 0.61s")),
    ("assistant", "Fixed. 19.99 less 10% and then 15% now comes to 15.29."),
    ("user", "Good. Do refunds round the same way?"),
    ("assistant", "They call the same function, so they are fixed too. I added a test for that."),
)
_SESSIONS = (
    ("storefront", "claude", 0.4, FEATURED, ""),
    ("storefront", "claude", 5, "Move checkout to the new payments API", "damaged"),
    ("storefront", "claude", 27, "Why is the product page slow on mobile?", ""),
    ("storefront", "claude", 75, "Nightly dependency review", "headless"),
    ("storefront", "codex", 30, "Add order history with pagination", ""),
    ("storefront", "codex", 220, "Try server-side rendering for search", "archived"),
    ("tide-tables", "codex", 8, "Parse the harbour office's new CSV format", ""),
    ("tide-tables", "codex", 52, "Handle the change to summer time", ""),
    ("tide-tables", "claude", 100, "Plot a week of high and low water", ""),
    ("tide-tables", "claude", 170, "Package it for Homebrew", ""),
    ("infra", "claude", 50, "Rotate the staging database password", ""),
    ("infra", "claude", 125, "Split the Terraform state by environment", ""),
    ("infra", "claude", 290, "Find what fills the build cache", ""),
    ("blog", "codex", 400, "Convert the old posts to Markdown", ""),
    ("blog", "codex", 520, "Add an Atom feed", ""),
)


def fill(home):
    for project, client, hours, title, state in _SESSIONS:
        folder = home / "src" / project
        folder.mkdir(parents=True, exist_ok=True)
        id = str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_OID, title).bytes, version=4))
        began = datetime.now(UTC) - timedelta(hours=hours)
        make = _claude if client == "claude" else _codex
        path = make(home, str(folder), id, began, title, state)
        os.utime(path, (began.timestamp(), began.timestamp()))


def _stamp(time):
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _claude(home, cwd, id, began, title, state):
    talk = _TALK if title == FEATURED else (("user", title), ("assistant", "Done."))
    records = [
        {
            "parentUuid": f"{id}-{number - 1}" if number else None,
            "isSidechain": False,
            "type": role,
            "uuid": f"{id}-{number}",
            "sessionId": id,
            "entrypoint": "sdk-cli" if state == "headless" else "cli",
            "timestamp": _stamp(began + timedelta(seconds=25 * number)),
            "cwd": cwd,
            "message": {"role": role, "id": f"m{number}", "content": _blocks(role, content)},
        }
        for number, (role, content) in enumerate(talk)
    ]
    records.append({"type": "custom-title", "customTitle": title, "sessionId": id})
    torn = json.dumps(records[0])[:60].encode() if state == "damaged" else b""
    path = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd) / f"{id}.jsonl"
    return write(path, jsonl(*records) + torn)


def _blocks(role, content):
    is_reply = role == "assistant" and isinstance(content, str)
    return [{"type": "text", "text": content}] if is_reply else content


def _codex(home, cwd, id, began, title, state):
    def message(role, kind, text):
        return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}

    time = _stamp(began)
    meta = {"id": id, "timestamp": time, "cwd": cwd, "source": "cli", "model_provider": "openai"}
    lines = (
        ("session_meta", {**meta, "originator": "codex-tui", "cli_version": "0.100.0"}),
        ("response_item", message("user", "input_text", title)),
        ("event_msg", {"type": "user_message", "message": title}),
        ("response_item", message("assistant", "output_text", "Done.")),
    )
    folder = "archived_sessions" if state == "archived" else f"sessions/{began:%Y/%m/%d}"
    path = home / ".codex" / folder / f"rollout-{began:%Y-%m-%dT%H-%M-%S}-{id}.jsonl"
    return write(path, jsonl(*({"timestamp": time, "type": t, "payload": p} for t, p in lines)))
