"""What a client stored reaches only the places that are meant to hold it."""

import contextlib
import re
from random import Random

import msgspec
import pytest

import recover_fast
from recover_fast import RecoverFastError, Settings
from tests.archiving.homes import age, elsewhere, export, restore, views
from tests.clients.cases import all_cases, cursor
from tests.clients.databases import SECRET
from tests.finding.transcripts import chat, new_id
from tests.strength.planting import Planter, marks_in
from tests.strength.sample import Sample

NAMES = re.compile(
    r"(?i:.*ids?|cwd.*|directory|folder|fsPath|external|.*branch|key|commit_hash|repository_url)"
    r"|workspace|model_provider|rollout_path"
)
"""The keys by which sessions, folders and branches are named. Their values are no message text."""


def bytes_under(folder, but=None):
    paths = (path for path in folder.rglob("*") if path.is_file() and but not in path.parts)
    return b"\n".join(str(path).encode() + path.read_bytes() for path in paths)


class Messages(list):
    """Warnings, refusals, and the reasons given for findings and failures."""

    @contextlib.contextmanager
    def catching(self):
        try:
            yield
        except RecoverFastError as error:
            self.append(str(error))

    def add_from(self, result):
        pending = [msgspec.to_builtins(result)]
        while pending:
            if isinstance(value := pending.pop(), dict):
                self += (value.get(key) for key in ("message", "reason", "error", "warnings"))
                pending += value.values()
            elif isinstance(value, list | tuple):
                pending += value


def outputs(home, folder, planter):
    """By place, all that is written or said about a home once `planter` has been over it."""
    cwds = {s.cwd for s in recover_fast.list_sessions(settings=Settings.load(cache=False)) if s.cwd}
    for path in sorted(path for path in home.rglob("*") if path.is_file()):
        planter.plant(path)
    age(home)
    messages, events, redacted = Messages(), [], []
    settings = Settings.load(on_warning=messages.append)
    messages.add_from(recover_fast.scan(settings=settings))
    sessions = list(recover_fast.list_sessions(subagents=True, settings=settings))
    for session in sessions:
        with messages.catching():
            events += recover_fast.open_session(session, settings=settings).all_events()
            opened = recover_fast.open_session(session, redact=True, settings=settings)
            redacted += (event.text for event in opened.all_events())
        with messages.catching():
            recover_fast.pack(session, folder / "pack", settings=settings)
    names = [f"{session.client}:{session.id}" for session in sessions]
    for plan in (recover_fast.check, recover_fast.repair, recover_fast.slim):
        with messages.catching():
            messages.add_from(plan(*names, settings=settings))
    for plan in (recover_fast.salvage, recover_fast.export_archive):
        messages.add_from(plan(settings=settings))

    (project := folder / "project").mkdir()
    (pages := folder / "pages").mkdir()
    bundle, aliases = folder / "bundle", sorted(cwds)
    inspected = recover_fast.inspect(project, project_aliases=aliases, settings=settings)
    recover_fast.build(project, bundle, project_aliases=aliases, settings=settings)
    recover_fast.write_report(pages / "home.html", settings=settings)
    recover_fast.write_bundle_report(bundle, pages / "bundle.html", settings=settings)
    return {
        "events": repr(events).encode(),
        "redacted": "\n".join(redacted).encode(),
        "titles": repr([t.title for s in sessions for t in s.transcripts]).encode(),
        "share": bytes_under(bundle / "share") + msgspec.json.encode(inspected),
        "private": bytes_under(bundle, but="share"),
        "report": bytes_under(pages),
        "cache": bytes_under(home / ".cache/recover-fast"),
        "messages": repr(messages).encode(),
    }


def assert_no_leak(found):
    def said(place):
        return {mark for mark in marks_in(found[place]) if not NAMES.fullmatch(mark[0])}

    assert not marks_in(found["share"])
    assert not marks_in(found["redacted"], "qzk")
    assert not (said("private") | said("report") | said("messages"))
    assert said("cache") <= said("titles")


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_text_and_secrets_in_every_field_stay_where_they_are(case, home, tmp_path):
    case.lay_out(home)
    found = outputs(home, tmp_path, Planter())
    assert marks_in(found["events"], "zqx")
    assert marks_in(found["events"], "qzk")
    assert found["cache"]
    if any(isinstance(session.cwd, str) for session in case.sessions):
        assert b"T-0001" in found["private"]
    assert_no_leak(found)


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_nor_do_they_leave_a_file_with_odd_keys_types_and_torn_lines(case, home, tmp_path):
    """This is what makes readers complain, and a complaint is tempted to quote."""
    case.lay_out(home)
    random = Random(str(case))
    assert_no_leak(outputs(home, tmp_path, Planter(random, random.choice((0.05, 0.3)))))


@pytest.mark.parametrize("place", ["id", "folder", "branch", "title"])
def test_a_key_in_a_name_is_masked_in_all_that_is_made_to_be_passed_on(place, tmp_path):
    """Claude Code respells the key in its own folder's name, so only its end is looked for."""
    end = "Xq7Lm2Vb9Rt4Yw8Zc1Nd6Hf3Jk5Ps0GaUe7T"
    names = {"id": new_id(70), "folder": "src", "branch": "main", "title": "Tides"}
    names[place] = f"ghp_{end}"
    sample, session = Sample(tmp_path).lay_out(other_clients=False), names["id"]
    (folder := sample.project / names["folder"]).mkdir(exist_ok=True)
    records = [record | {"gitBranch": names["branch"]} for record in chat("Is it in?", "It is.")]
    records.append({"type": "custom-title", "customTitle": names["title"]})
    sample.add_session(session, records, cwd=folder, tail=b"{damaged\n")
    sample.make_idle()
    out, show = sample.out, ("show", session, "--redact")
    printed = ""
    for arguments in (
        (*show, "--json"),
        (*show, "--tree", "--json"),
        (*show, "--output", out / "show.html"),
        (*show, "--compact", "--output", out / "compact.md"),
        ("pack", session, out / "pack", "--redact"),
        ("handoff", session, "--yes"),
        ("context", "build", "--session", session, "--yes"),
        ("report", "--output", out / "home.html"),
        ("build", "--project", sample.project, "--output", sample.bundle),
        ("report", "--bundle", sample.bundle, "--output", out / "bundle.html"),
    ):
        done = sample.run(arguments)
        assert done.returncode == 0, done
        printed += done.stdout * (arguments[0] == "show")
    layers = list(sample.home.glob(".local/state/recover-fast/**/*.md"))
    assert len(layers) == 4
    made = [*out.iterdir(), *layers, *(sample.bundle / "share").rglob("*.*")]
    assert end not in printed
    assert not [path for path in made if end in path.read_text()]


@pytest.mark.parametrize("lay_out", [cursor.ide, cursor.cli_stores])
def test_cursors_key_is_restored_but_is_not_in_the_plain_view(lay_out, home, tmp_path):
    def has_key(data):
        return SECRET.encode() in data or SECRET.encode().hex().encode() in data

    lay_out(home)
    age(home)
    assert export(format="jsonl").ok
    assert views(home)
    assert not any(has_key(path.read_bytes()) for path in views(home))
    assert restore(settings=elsewhere(home, tmp_path / "new")).ok
    assert has_key(bytes_under(tmp_path / "new"))
