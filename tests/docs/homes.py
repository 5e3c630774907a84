"""The reader of the manual: a home with the project `~/shop`, and each guide's trouble in it."""

import os
import subprocess
import time

from recover_fast.clients.claude_code.places import project_folder_name
from tests.finding.transcripts import call, chat, codex_session, result, said
from tests.support import jsonl, write

CART = "c7a63e0b-52d1-4c39-8a07-6e94b1f3d528"
TROUBLED = "4fed9189-0082-45da-b39b-3ce81bc1ea75"
OLD = "3f9a1c2e-7b45-4d10-9c68-0a2e5d7f41b3"
THREAD = "44d226cd-1e83-7a52-b7c0-93f5d8a6e214"

CART_CODE = "def total(prices):\n    return sum(prices)\n"
TALK = (
    "Move checkout to the new API.",
    "I will start with the client.",
    "Keep the old route too.",
    "Both routes work now.",
    "Add a test.",
    "It passes.",
)


class Home:
    """It starts with one healthy Claude Code session, which wrote `cart.py`."""

    def __init__(self, path):
        self.path = path
        self.project = path / "shop"
        write(self.project / "cart.py", CART_CODE)
        target = {"file_path": f"{self.project}/cart.py", "content": CART_CODE}
        details = {"type": "create", "filePath": target["file_path"], "content": CART_CODE}
        self.cart_records = [
            said(1, "user", "Add up the cart. Always keep totals in cents."),
            said(2, "assistant", call("toolu_1", "Write", **target)),
            said(3, "user", result("toolu_1", "File created."), toolUseResult=details),
            said(4, "assistant", "Done. Which payment methods do we take?"),
        ]
        self.cart = self.add(CART, self.cart_records)

    def transcript(self, session, cwd=None):
        folder = project_folder_name(str(cwd or self.project))
        return self.path / ".claude/projects" / folder / f"{session}.jsonl"

    def add(self, session, records, *, days_idle=1):
        place = {"sessionId": session, "cwd": str(self.project)}
        text = jsonl(*(record | place for record in records)).replace(
            b'"role":"assistant"', b'"role":"assistant","model":"claude-sample"'
        )
        # Sessions that share a first uuid would be forks of each other.
        own = text.replace(b'uid":"u', b'uid":"%s-' % session[:8].encode())
        return _idle(write(self.transcript(session), own), days_idle)

    def add_thread(self):
        header = {"cwd": str(self.project), "timestamp": "2026-03-05T10:00:00.000Z"}
        header |= {"originator": "codex_cli_rs", "cli_version": "0.177.4"}
        talk = ("Round the cart total.", "It is rounded once, at the end.")
        return _idle(codex_session(self.path, THREAD, *talk, header=header), 1)

    def add_cut_chain(self):
        records = chat(*TALK)
        records[4]["parentUuid"] = "u99"
        for record in records[4:]:  # Claude Code bridges a gap of a few seconds by itself.
            record["timestamp"] = record["timestamp"].replace("T10", "T11")
        return self.add(TROUBLED, records)

    def add_old(self):
        return self.add(OLD, chat("Sketch the order page.", "Here is a sketch."), days_idle=40)

    def commit(self):
        git = "git -c user.name=A -c user.email=a@example.invalid"
        script = f"git init -q --template= . && git add -A && {git} commit -qm Start"
        subprocess.run(["sh", "-c", script], cwd=self.project, check=True)


def _idle(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)
    return path
