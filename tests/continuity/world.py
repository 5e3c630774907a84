"""Projects and sessions, made to order."""

import subprocess

from recover_fast.clients.claude_code.places import project_folder_name
from tests.finding.transcripts import chat, codex_session, make_idle, new_id
from tests.support import jsonl, write

REMOTE = "git@example.invalid:Acme/shop.git"


def state(home):
    return home / ".local/state/recover-fast"


def folder(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def git(path, *arguments):
    author = ("-c", "user.name=A", "-c", "user.email=a@example.invalid")
    done = subprocess.run(["git", "-C", path, *author, *arguments], capture_output=True, check=True)
    return done.stdout.decode().strip()


def repository(path, remote=REMOTE):
    """Returns its one commit."""
    git(folder(path), "init", "-q")
    git(path, "remote", "add", "origin", remote)
    git(path, "commit", "-q", "--allow-empty", "-m", path.name)
    return git(path, "rev-parse", "HEAD")


def claude_folder(home, cwd):
    return home / ".claude/projects" / project_folder_name(str(cwd))


def claude(home, number, cwd, records=None):
    """Returns the session's id."""
    id = new_id(number)
    records = records or chat(f"Question {number}", "Answer")
    text = jsonl(*({**record, "sessionId": id, "cwd": str(cwd)} for record in records))
    text = text.replace(b'uid":"u', b'uid":"%d-' % number)
    make_idle(write(claude_folder(home, cwd) / f"{id}.jsonl", text))
    return id


def codex(home, number, cwd, *texts, remote=None, commit=None):
    header = {"cwd": str(cwd), "git": {"repository_url": remote, "commit_hash": commit}}
    texts = texts or (f"Question {number}", "Answer")
    make_idle(codex_session(home, new_id(number), *texts, header=header))
    return new_id(number)


def cline(home, id, cwd):
    """A session of a client whose files a relink leaves alone."""
    base = home / ".cline/data/sessions" / id
    said = {"role": "user", "content": [{"type": "text", "text": "Hello"}], "ts": 1772000000000}
    write(base / f"{id}.messages.json", jsonl({"sessionId": id, "messages": [said]}))
    facts = {"session_id": id, "cwd": str(cwd), "started_at": "2026-03-01T10:00:00Z"}
    write(base / f"{id}.json", jsonl(facts))
    return id


def ids(rows):
    return {row["id"] if isinstance(row, dict) else row.id for row in rows}


def contents(*folders):
    return {p: p.read_bytes() for each in folders for p in each.rglob("*") if p.is_file()}
