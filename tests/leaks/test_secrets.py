"""`secrets` finds each credential once and shows none. All of them are made at run time."""

import contextlib
import json
import os
import sqlite3
import string
from random import Random

import pytest
import zstandard

import recover_fast as rf
from recover_fast.sessions.privacy import redact_secrets
from tests.clients.cases import all_cases
from tests.support import jsonl, unchanged, write

ALPHABET = string.ascii_letters + string.digits


def noise(length, seed=0, alphabet=ALPHABET):
    return "".join(Random(f"{length}:{seed}").choices(alphabet, k=length))


TOKEN, OTHER = "ghp_" + noise(36), "ghp_" + noise(36, 1)
PASSWORD = noise(7) + "4!"
KEY_LINES = [noise(64, line) for line in range(6)]
PEM = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])


def session_id(number):
    return f"{number:08x}-7d3e-4a86-9c41-2e8a6f0d7b13"


def session(home, number, *texts, cwd="/srv/shop"):
    """One prompt a day, from the day of March that is its number."""
    records = (
        {
            "type": "user",
            "uuid": f"u{at}",
            "parentUuid": f"u{at - 1}" if at else None,
            "sessionId": session_id(number),
            "cwd": cwd,
            "message": {"role": "user", "content": text},
            "timestamp": f"2026-03-{number + at:02}T12:00:00Z",
        }
        for at, text in enumerate(texts)
    )
    path = write(home / f".claude/projects/-shop/{session_id(number)}.jsonl", jsonl(*records))
    os.utime(path, (1_700_000_000, 1_700_000_000))
    return path


def outline(token):
    return f"{token[:4]}****{token[-4:]}"


def found(**filters):
    return {secret.masked for secret in rf.find_secrets(rf.Filters(**filters)).secrets}


@pytest.mark.parametrize(
    ("kind", "template", "secret"),
    [
        ("github-pat", "line\n{}\nline", TOKEN),
        ("npm-access-token", json.dumps(json.dumps("out:\nSECRET")), "npm_" + noise(36)),
        ("aws-access-token", "id = {}", "AKIA" + noise(16, 0, string.ascii_uppercase)),
        ("aws-secret-access-key", "aws_secret_access_key = {}", noise(40)),
        ("anthropic-token", "{}", "sk-ant-" + "oat01-" + noise(90)),
        ("generic-secret", "SHOP_\x1b[01;31m\x1b[KAPI_KEY\x1b[m\x1b[K={}", noise(32)),
        ("authorization-header", "-H 'Authorization: Bearer {}'", noise(40)),
        ("curl-password", "curl -s \\\n  -u ada:{} https://shop.test", PASSWORD),
        ("url-password", "postgres://ada:{}@db/shop", PASSWORD),
        ("password", "DB_PASSWORD={}\n", PASSWORD),
        ("private-key", PEM.replace(KEY_LINES[0], "{}"), KEY_LINES[0]),
    ],
    ids=lambda value: value if "-" in value and value.islower() and len(value) < 24 else "",
)
def test_a_secret_is_reported_and_redacted(home, kind, template, secret):
    text = template.replace("{}", secret).replace("SECRET", secret)
    session(home, 1, text)
    report = rf.find_secrets()
    assert [each.kind for each in report.secrets] == [kind]
    assert secret[4:-4] not in repr(report)
    assert secret not in next(rf.open_session(session_id(1), redact=True).events()).text


def test_code_placeholders_and_examples_are_not_reported(home):
    session(
        home,
        1,
        "token = getUserAPIKeyFromEnvironment\npassword = args.db_pw2\npassword: string;",
        "api_key = settings.OAUTH2_CLIENT_API_KEY\nsecret = load_base64_secret_v2(path)",
        "AKIA" + "IOSFODNN7EXAMPLE ghp_" + "x" * 36 + " API_KEY=your-api-key-goes-here-123",
        "postgres://postgres:postgres@db redis://u:${PASSWORD}@h curl -u user:pass h",
        f'"nextPageToken": "{noise(40)}" data:image/png;base64,{noise(90_000)}',
    )
    assert rf.find_secrets().ok


def test_a_chance_piece_of_a_signature_is_not_a_key(home):
    key = "BSA" + noise(28)
    session(home, 1, f"{key}+{noise(90)}", f"{noise(70)}/{key}/{noise(9)}")
    assert rf.find_secrets().ok
    session(
        home, 2, f"https://search.test/api/version2/accounts/{noise(32, 0, '0123abcdef')}/{key}"
    )
    assert len(rf.find_secrets().secrets) == 1


def test_curls_password_is_redacted_even_if_it_looks_made_up():
    assert redact_secrets("curl -u user:pass h") == "curl -u user:[REDACTED] h"


def test_each_is_listed_once_with_its_sessions_and_dates(home):
    numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(PEM.split("\n"), 1))
    session(home, 1, "hello", TOKEN, PEM, f"again {TOKEN}", "bye")
    session(home, 9, f"GITHUB_TOKEN={TOKEN}", numbered, OTHER, cwd="/srv/blog")
    other, token, key = rf.find_secrets().secrets
    assert (other.masked, token.masked, key.masked) == (outline(OTHER), outline(TOKEN), "****")
    days = [(s.session_id, s.first_seen.day, s.last_seen.day) for s in token.sightings]
    assert days == [(session_id(9), 9, 9), (session_id(1), 2, 4)]
    assert len(key.sightings) == 2
    assert found(project="/srv/shop") == {outline(TOKEN), "****"}
    assert found(since=other.first_seen) == {outline(OTHER)}
    assert found(clients=["codex"]) == set()


def test_the_command_shows_no_secret_and_writes_nothing(home, cli):
    path = session(home, 1, f"use {TOKEN}", cwd=f"/srv/{TOKEN}")
    write(path.with_suffix("") / "tool-results/out.txt", f"DB_PASSWORD={PASSWORD}\r\n")
    write(home / ".claude/history.jsonl", jsonl({"display": OTHER, "timestamp": 1772366400000}))
    with unchanged(home):
        text, document = cli.run("secrets", code=1), cli.run("secrets", "--json", code=1)
    printed = text.stdout + text.stderr + document.stdout + document.stderr
    assert not any(secret[4:] in printed for secret in (TOKEN, OTHER, PASSWORD))
    assert "Found 3 secrets" in text.stdout
    assert f"show claude-code:{session_id(1)} --full --redact" in text.stdout
    assert json.loads(document.stdout)["secrets"][2]["sightings"][0]["session_id"] == session_id(1)


def test_what_cannot_be_read_is_named_and_the_rest_is_searched(home):
    folder = home / ".codex/sessions/2026/03/01"
    name = "rollout-2026-03-01T12-00-00-{}.jsonl.zst".format
    write(folder / name(session_id(1)), zstandard.compress(jsonl({"text": TOKEN})))
    bad = write(folder / name(session_id(2)), b"not zstd")
    report = rf.find_secrets()
    assert [secret.masked for secret in report.secrets] == [outline(TOKEN)]
    assert [unread.path for unread in report.unread] == [str(bad)]


def test_a_session_that_is_only_in_the_vault_is_searched(home, cli):
    path = session(home, 1, TOKEN)
    cli.run("archive", "export", "--apply")
    assert [s.in_vault for s in rf.find_secrets().secrets[0].sightings] == [False]
    path.unlink()
    (sighting,) = rf.find_secrets().secrets[0].sightings
    assert (sighting.session_id, sighting.in_vault) == (session_id(1), True)


def plant(path, word):
    """Puts TOKEN beside `word`, and OTHER where a database keeps its client's login."""
    data, planted = path.read_bytes(), f"{word} {TOKEN} "
    if not data.startswith(b"SQLite format 3"):
        return path.write_bytes(data.replace(word.encode(), planted.encode()))
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        for table, column in database.execute(f"{query} WHERE t.type = 'table'").fetchall():
            update = f"UPDATE `{table}` SET `{column}` = replace(`{column}`, ?1, ?2)"
            with contextlib.suppress(sqlite3.Error):
                database.execute(f"{update} WHERE instr(`{column}`, ?1)", (word, planted))
        for table in ("ItemTable", "credential"):
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} (key, value)")
            with contextlib.suppress(sqlite3.Error):
                database.execute(f"INSERT INTO {table} VALUES ('auth/accessToken', ?)", (OTHER,))
    return None


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_every_client_is_searched_but_not_its_login(home, case):
    case.lay_out(home)
    events = (e for each in rf.list_sessions() for e in rf.open_session(each).events())
    prompt = next(event.text for event in events if event.kind == "user")
    word = max(prompt.split(), key=lambda word: (word.isalpha(), len(word)))
    for path in [path for path in home.rglob("*") if path.is_file()]:
        if path.exists() and not path.name.endswith(("-wal", "-shm", ".zst")):
            plant(path, word)
            os.utime(path, (1_700_000_000, 1_700_000_000))
    secrets = {secret.masked: secret for secret in rf.find_secrets().secrets}
    assert outline(OTHER) not in secrets
    assert any(sighting.session_id for sighting in secrets[outline(TOKEN)].sightings)
