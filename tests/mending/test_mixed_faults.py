"""Faults in any mix and at any place: no prompt is lost, and nothing is invented."""

import base64
import contextlib
import json
import random
import re

import pytest

import recover_fast
from recover_fast import Client, Settings
from recover_fast.clients.mender import Wishes, mender_for
from tests.mending import generated
from tests.mending.generated import ClaudeSession, blocks_of, codex_session, damaged
from tests.mending.samples import codes, place, records_in
from tests.support import jsonl, unchanged

SEEDS = range(250)


def claude_file(seed):
    chance = random.Random(seed)
    records = ClaudeSession(chance).records
    return records, damaged(chance, records, generated.CLAUDE_FAULTS)


def codex_file(seed):
    chance = random.Random(seed)
    records = codex_session(chance, paginated=seed % 3 > 0)
    return records, damaged(chance, records, generated.CODEX_FAULTS)


def place_all(home, name, make):
    """Each seed's file under an id of its own, with its whole records."""
    placed = {}
    for seed in SEEDS:
        records, content = make(seed)
        own = f"{generated.SESSION[:-4]}{seed:04x}"
        content = content.replace(generated.SESSION.encode(), own.encode())
        placed[place(home, name.replace(generated.SESSION, own), content, generated.PROJECT)] = (
            records
        )
    return placed


def said(records):
    """Each prompt, answer and output, in order of first appearance."""
    return list(dict.fromkeys(re.findall(r"(?:Prompt|Answer) \d+|Output", json.dumps(records))))


def repair_all(home):
    assert not recover_fast.check().ok
    assert recover_fast.repair(everything=True, apply=True).ok
    assert [(s.id, codes(s, "error")) for s in recover_fast.check().sessions if not s.ok] == []
    with unchanged(*home.glob(".c[lo]*")):
        assert not recover_fast.repair(everything=True, apply=True).applied


def whole_records(path):
    """A file with notices only is left as it is, odd line ends and all."""
    lines = path.read_bytes().decode("utf-8-sig").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def test_claude_code(home):
    placed = place_all(home, generated.CLAUDE_NAME, claude_file)
    repair_all(home)
    for path, before in placed.items():
        after = whole_records(path)
        assert said(after) == said(before), path
        chain = {record["uuid"]: record for record in after if "uuid" in record}
        assert len(chain) == sum("uuid" in record for record in after), path
        for record in chain.values():
            for _ in chain:
                record = chain[record["parentUuid"]] if record.get("parentUuid") else record
            assert not record.get("parentUuid"), path
        old, new = ([b for r in records for b in blocks_of(r)] for records in (before, after))
        real = {block.get("tool_use_id") for block in old}
        calls = {block["id"] for block in new if block["type"] == "tool_use"}
        assert calls == {block["id"] for block in old if block["type"] == "tool_use"}, path
        for block in new:
            if block["type"] == "tool_result":
                assert block["tool_use_id"] in calls, path
                assert block["tool_use_id"] in real or block["is_error"], path
        added = len(chain) - len(
            {
                r.get("uuid") or id(r)
                for r in before
                if "parentUuid" in r or "message" in r or "uuid" in r
            }
        )
        assert added <= sum(bool(block.get("is_error")) for block in new), path


def test_codex(home):
    placed = place_all(home, generated.CODEX_NAME, codex_file)
    repair_all(home)
    for path, before in placed.items():
        after = whole_records(path)
        assert said(after) == said(before), path
        assert after[0]["payload"]["id"] in path.name
        assert all(
            r["payload"] in [b["payload"] for b in before]
            for r in after
            if r["type"] != "session_meta"
        )
        if after[0]["payload"].get("history_mode"):
            ordinals = [record["ordinal"] for record in after]
            assert ordinals == sorted(set(ordinals)), path


@pytest.mark.parametrize(
    ("client", "name", "make"),
    [
        (Client.CLAUDE_CODE, generated.CLAUDE_NAME, claude_file),
        (Client.CODEX, generated.CODEX_NAME, codex_file),
    ],
)
def test_the_screen_passes_no_file_that_the_diagnosis_would_fault(home, client, name, make):
    paths = list(map(str, place_all(home, name, make)))
    mender = mender_for(client, Settings.load())
    mender.screen(paths)
    passed = set(paths) - mender.suspects
    assert len(passed) > len(paths) / 20
    assert [path for path in passed if mender.diagnose(path, Wishes()).found] == []


@pytest.mark.parametrize(
    "picture",
    [
        b"GIF89a" + (9000).to_bytes(2, "little") + bytes(40),
        b"\xff\xd8\xff\xe1\xff\xff"
        + bytes(65533)
        + b"\xff\xc0\0\x11\x08\0\x10\x23\x28"
        + bytes(40),
    ],
    ids=["GIF", "JPEG behind metadata"],
)
def test_an_oversized_picture_is_found_in_other_formats(home, picture):
    records, block = ClaudeSession(random.Random(1)).records, generated.image(1)
    block["source"]["data"] = base64.b64encode(picture).decode()
    records[0]["message"]["content"] = [block]
    place(home, generated.CLAUDE_NAME, jsonl(*records), generated.PROJECT)
    assert codes(recover_fast.check().sessions[0]) == {"oversized-image"}


@pytest.mark.parametrize("odd", [b"1e999", b"null", b"7", b"[[]]", b'{"a":{}}', b'""', b"true"])
def test_a_field_of_any_type_gives_a_result_or_a_refusal(home, odd):
    chance = random.Random(odd)
    for name, make in ((generated.CLAUDE_NAME, claude_file), (generated.CODEX_NAME, codex_file)):
        for seed in range(40):
            content = make(seed)[1]
            values = re.findall(rb'"\w+":(?:"[^"]*"|\d+|null|\{[^{}]*\}|\[[^][]*\])', content)
            for value in (*chance.sample(values[:12], 1), *chance.sample(values, 3)):
                content = content.replace(value, value.partition(b":")[0] + b":" + odd, 1)
            path = place(home, name, content, generated.PROJECT)
            with contextlib.suppress(recover_fast.RecoverFastError):
                recover_fast.repair(str(path), apply=True, drop_reasoning=seed % 2 > 0, unhide=True)
            assert set(re.findall(rb"Prompt \d+", content)) >= set(
                re.findall(rb"Prompt \d+", path.read_bytes())
            )


def test_the_screen_passes_healthy_sessions_and_sees_across_the_parts_of_a_large_one(home):
    records = ClaudeSession(random.Random(1), turns=40).records
    filler = [{"type": "note", "text": "x" * 1_000_000}] * 70
    healthy = jsonl(*records[:100], *filler, *records[100:])
    for content, expected in ((healthy, set()), (healthy + jsonl(records[0]), {"duplicate-uuid"})):
        path = place(home, generated.CLAUDE_NAME, content, generated.PROJECT)
        (session,) = recover_fast.check().sessions
        assert codes(session) == {"bloat", *expected}
        assert (session.messages is None) == (not expected)
    recover_fast.repair(everything=True, apply=True)
    assert path.read_bytes() == healthy
    assert len(records_in(path)) == len(records) + len(filler)
