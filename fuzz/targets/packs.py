"""A tampered pack is refused. One with a forged digest is refused or written where it should be."""

import contextlib
import hashlib
import json

import msgspec

import recover_fast as rf
from fuzz.damage import damaged, edited
from fuzz.targets import WRITABLE_CLIENTS, files_in
from recover_fast.system.loose_json import load_json
from tests.support import FIXTURES, unchanged, write

QUICK = 150
_PACK = (FIXTURES / "pack-1.json").read_bytes()


def check(choices, folder):
    is_forged = not choices.one_in(4)
    data = _forged(choices) if is_forged else _tampered(choices)
    path, output = write(folder / "given/pack.json", data), folder / "output"
    (folder / "project").mkdir()
    options = {"cwd": choices.choice((folder / "project", None)), "redact": choices.one_in(4)}
    client = choices.choice((None, *WRITABLE_CLIENTS))

    with unchanged(path.parent, folder / "project"):
        try:
            msgspec.json.encode(rf.unpack(path, client, output=output, **options))
        except rf.RecoverFastError:
            assert files_in(output) == []
        else:
            assert files_in(output)
            assert is_forged or _conversation(data) == _conversation(_PACK)
    assert {each.name for each in folder.iterdir()} <= {"home", "given", "project", "output"}
    assert all("recover-fast" in file.parts for file in files_in(folder / "home"))


def _conversation(data):
    """A line may lose or gain its comma, since each entry is hashed on its own."""
    with contextlib.suppress(ValueError):
        return load_json(data)["conversation"]
    head, *rest = filter(None, map(bytes.rstrip, data.split(b"\n")))
    tail = b"".join(line for line in rest if line.startswith(b"]"))
    entries = [line for line in rest if not line.startswith(b"]")]
    conversation = load_json(head + tail)["conversation"]
    conversation["entries"] += [load_json(entry.removesuffix(b",")) for entry in entries]
    return conversation


def _tampered(choices):
    if choices.one_in(2):
        return damaged(_PACK, choices)
    lines = _PACK.split(b"\n")
    at = choices.randrange(len(lines))
    line = choices.choice((lines[at], choices.choice(lines)))
    lines[at : at + choices.randrange(2)] = [damaged(line.removesuffix(b","), choices) + b","]
    return b"\n".join(lines)


def _forged(choices):
    pack = json.loads(_PACK)
    pack["conversation"] = edited(pack["conversation"], choices)
    try:
        as_read = load_json(json.dumps(pack["conversation"]).encode())
    except ValueError:
        as_read = None
    pack["digest"] = hashlib.sha256(msgspec.json.encode(as_read, order="sorted")).hexdigest()
    return json.dumps(pack).encode()
