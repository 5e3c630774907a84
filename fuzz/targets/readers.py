"""Each client's files, damaged: all that reads them gives a sound result or a refusal."""

import json
import shutil

import msgspec

import recover_fast as rf
from fuzz.damage import damage_file
from fuzz.targets import WRITABLE_CLIENTS, age, files_in, refusal_allowed
from tests.clients.cases import Sample, all_cases
from tests.support import needs_samples, unchanged

QUICK = 120
_LACKS_SAMPLES = needs_samples.args[0]
_CASES = [c for c in all_cases() if not (_LACKS_SAMPLES and isinstance(c.lay_out, Sample))]
_BY_CLIENT = [cases for client in rf.Client if (cases := [c for c in _CASES if c.client is client])]
_MOST_SESSIONS = 4


def check(choices, folder):
    source, output = folder / "source", folder / "output"
    for each in (source, output):
        each.mkdir()
    choices.choice(choices.choice(_BY_CLIENT)).lay_out(source)
    files = files_in(source)
    # Sessions are in the larger files, and most of the files are not.
    victims = choices.choices(files, [min(path.stat().st_size, 8000) + 200 for path in files], k=2)
    for _ in choices.some(4):
        damage_file(choices.choice(victims), choices)
    age(source)
    settings = rf.Settings.load(home=source, cache=choices.one_in(4))

    with unchanged(source):
        sessions = list(rf.list_sessions(subagents=True, settings=settings))
        assert list(rf.list_sessions(subagents=True, settings=settings)) == sessions
        _assert_typed(sessions, list[rf.Session])
        names = set(map(str, victims))
        sessions.sort(key=lambda session: names.isdisjoint(t.path for t in session.transcripts))
        for session in sessions[:_MOST_SESSIONS]:
            with refusal_allowed():
                _read(session, settings)
        msgspec.json.encode(list(rf.search("e", settings=settings)))
        if sessions:
            with refusal_allowed():
                use = choices.choice(_USES)
                msgspec.json.encode(use(sessions[0], output, settings, choices))
    assert {path.name for path in folder.iterdir()} == {"home", "source", "output"}


def _assert_typed(values, shape):
    """Converting checks every field's type, which making a struct does not."""
    assert len(msgspec.convert(msgspec.to_builtins(values), shape)) == len(values)
    msgspec.json.encode(values)


def _read(session, settings):
    opened = rf.open_session(session, settings=settings)
    _assert_typed(list(opened.all_events()), list[rf.Event])
    list(opened.events(subagents=True))
    opened.branches()
    for line in b"".join(opened.raw()).split(b"\n")[:-1]:
        json.loads(line.decode(errors="replace"), parse_int=len)
    rf.family_of(session, settings=settings)


def _check(session, output, settings, choices):
    return rf.check(settings=settings)


def _salvage(session, output, settings, choices):
    return rf.salvage(output=output / "salvaged", settings=settings)


def _rebuild(session, output, settings, choices):
    return rf.rebuild_files(rf.Filters(project=session.cwd or output), settings=settings).files


def _summarise(session, output, settings, choices):
    reference = f"{session.client}:{session.id}"
    return rf.compact_transcript(reference, output / "summary.md", settings=settings)


def _migrate(session, output, settings, choices):
    client = choices.choice(WRITABLE_CLIENTS)
    return rf.migrate(session, client, output=output / "moved", cwd=output, settings=settings)


def _pack(session, output, settings, choices):
    return rf.pack(session, output / "pack.json", redact=choices.one_in(2), settings=settings)


def _mend_a_copy(session, output, settings, choices):
    home = shutil.copytree(output.with_name("source"), output / "copy")
    settings = rf.Settings.load(home=home, cache=False)
    if choices.one_in(2):
        return rf.slim(larger_than=1, apply=True, settings=settings)
    return rf.repair(everything=True, apply=True, settings=settings)


_USES = (_check, _salvage, _rebuild, _summarise, _migrate, _pack, _mend_a_copy)
