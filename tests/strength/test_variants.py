"""Files and values as people save and type them give the usual result, or name the cause."""

import contextlib
import json
import time
from datetime import UTC, datetime, timedelta

import click
import pytest

import recover_fast
from recover_fast import RecoverFastError, Settings
from recover_fast.cli.values import parse_age, parse_size, parse_time
from recover_fast.recovery.annotations import read_annotations
from tests.archiving.homes import age, old_session
from tests.clients.cases import all_cases
from tests.clients.test_contract import Source
from tests.recovery.world import DECISION
from tests.support import unchanged, write


def each_record(change):
    return lambda data: b"".join(change(json.loads(line)) for line in data.splitlines() if line)


SAME_RECORDS = {
    "mixed line ends": lambda data: data.replace(b"\n", b"\r\n", 2),
    "no last line end": lambda data: data.rstrip(b"\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \t\n") + b"\n\n",
    "spaces and escapes": each_record(lambda record: json.dumps(record).encode() + b"\n"),
    "keys reversed": each_record(lambda r: json.dumps(dict(reversed(r.items()))).encode() + b"\n"),
    "another offset": lambda data: data.replace(b'Z"', b'+00:00"'),
}
OTHER_FORMS = {
    "indented": each_record(lambda record: json.dumps(record, indent=2).encode() + b"\n"),
    "array": lambda data: b"[" + b",".join(data.splitlines()) + b"]",
    "utf-16": lambda data: data.decode().encode("utf-16"),
}


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_records_spelt_another_way_tell_the_same_story(case, tmp_path):
    source = Source(case, tmp_path.resolve() / "home")

    def story():
        return {
            id_: (*about, [(e.kind, e.time, e.tool) for e in events])
            for id_, (*about, events) in source.contents().items()
        }

    before = story()
    points_at_bytes = any(session.by_reference for session in case.sessions)
    saved = {p: p.read_bytes() for p in source.files() if p.suffix == ".jsonl" and is_clean(p)}
    for name, change in SAME_RECORDS.items():
        for path, data in saved.items():
            if not (points_at_bytes and is_a_base(path, case)):
                path.write_bytes(change(data))
        source.age()
        assert story() == before, name


def is_clean(path):
    try:
        return all(isinstance(json.loads(line), dict) for line in path.read_bytes().splitlines())
    except ValueError:
        return False


def is_a_base(path, case):
    return any(each.by_reference and each.forked_from in path.name for each in case.sessions)


@pytest.mark.parametrize("form", OTHER_FORMS)
def test_a_transcript_in_another_form_is_named_and_not_emptied(home, form):
    path = old_session(home)
    path.write_bytes(OTHER_FORMS[form](path.read_bytes()))
    age(home)
    with unchanged(home / ".claude"):
        (checked,) = recover_fast.check().sessions
        repaired = recover_fast.repair(path.stem, apply=True)
        with contextlib.suppress(RecoverFastError):
            recover_fast.slim(path.stem, apply=True)
    errors = [finding.code for finding in checked.findings if finding.severity == "error"]
    assert errors == ["utf-16" if form == "utf-16" else "reformatted"]
    assert not repaired.ok


@pytest.fixture
def berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.delenv("TZ")
    time.tzset()


@pytest.mark.parametrize(
    "typed",
    [
        "2027-01-31 14:00",
        "2027-1-31T14:00:00",
        "2027/01/31 2pm",
        "31.01.2027, 14:00",
        "1/31/2027 2:00 PM",
        "Jan. 31st, 2027 at 2\u202fpm",
        "Sunday, 31 January 2027 14:00",
        "２０２７-０１-３１ 14:00",
        "2027-01-31T13:00:00.000Z",
        "2027-01-31 18:30 +05:30",
        "20270131T130000Z",
        "Sun Jan 31 13:00:00 UTC 2027",
        "Sun Jan 31 08:00:00 2027 -0500",
        "Sun, 31 Jan 2027 13:00:00 GMT",
    ],
)
@pytest.mark.usefixtures("berlin")
def test_a_time(typed):
    assert parse_time(typed, "--since") == datetime(2027, 1, 31, 13, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "hours"),
    [
        ("now", 0),
        ("90m", 1.5),
        ("1h30m", 1.5),
        ("1,5 h", 1.5),
        ("an hour ago", 1),
        ("1 day, 2 hours ago", 26),
        ("last week", 168),
        ("6 Months", 4320),
    ],
)
@pytest.mark.usefixtures("berlin")
def test_a_span_before_now(typed, hours):
    before = datetime.now(UTC)
    assert before <= parse_time(typed, "--since") + timedelta(hours=hours) <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("1,5 GB", 1_500_000_000),
        ("0,125GB", 125_000_000),
        (".5gb", 500_000_000),
        ("4.1MB", 4_100_000),
        ("50\xa0Megabytes", 50_000_000),
        ("1 500 MB", 1_500_000_000),
        ("2 MiB", 2 << 20),
        ("1,000,000", 1_000_000),
        ("1,000 bytes", 1_000),
    ],
)
def test_a_size(typed, size):
    assert parse_size(typed, "--larger-than") == size


@pytest.mark.parametrize(
    ("typed", "days"), [("30", 30), ("30d", 30), ("2 Weeks", 14), ("6mo", 180), ("0.5", 0.5)]
)
def test_an_age(typed, days):
    assert parse_age(typed) == days


@pytest.mark.parametrize(
    ("parse", "typed", "cause"),
    [
        (parse_time, "01/02/2027 9:00", "2027-01-02 or 2027-02-01"),
        (parse_time, "3M", "months or minutes"),
        (parse_time, "2027-01-31 14:00 CST", "is not a time"),
        (parse_time, "2027-01-31 14pm", "is not a time"),
        (parse_time, "500ms", "is not a time"),
        (parse_time, "999999999y", "is not a time"),
        (parse_time, "", "is not a time"),
        (parse_size, "1,500MB", "1500 or 1.500"),
        (parse_size, "5 furlongs", "is not a size"),
    ],
)
def test_a_doubtful_value_is_refused_with_its_cause(parse, typed, cause):
    with pytest.raises(click.BadParameter, match=cause):
        parse(typed, "--option")


def test_prune_does_not_take_months_for_minutes(cli):
    refusal = cli.json("archive", "prune", "--older-than", "3m", "--apply", code=2)
    assert "Type 3mo or 3min" in refusal["message"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_config_as_people_type_it(home, end):
    lines = (
        '\ufeff[paths]\nextra = "~/copies"',
        '[vault]\npath = "$HOME/kept"',
        '[limits]\nline_bytes = "1 GiB"\nfile_records = "1,000"\nhome_files = 2e6',
        '[archive]\nformat = "JSONL"\ndefault_older_than = "30"',
        '[prune]\ndefault_older_than = "2 weeks"',
    )
    settings = Settings.load(config=write(home / "c.toml", "\n".join(lines).replace("\n", end)))
    limits, archive = settings.limits, settings.archive
    assert (settings.extra_paths, settings.vault) == ((f"{home}/copies",), f"{home}/kept")
    assert (limits.line_bytes, limits.file_records, limits.home_files) == (1 << 30, 1000, 2_000_000)
    assert (archive.format, archive.default_older_than, settings.prune_days) == ("jsonl", 30, 14)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[vault]\npath = "D:\\new"', "vault.path.*single quotes"),
        ('[vault]\npath = "C:\\Users"', "line 2.*single quotes"),
        ('[vault]\npath = "$BACKUPS/vault"', "BACKUPS is not set"),
        ("[vault]\npath = “a”", "curly quotes"),
        ('[vault]\npath =\xa0"a"', "no-break space"),
        ("[limits]\nline_bytes = 512MB", "in quotes"),
        ('[limits]\nline_bytes = "big"', "limits.line_bytes.*not a size"),
        ('[prune]\ndefault_older_than = "3m"', "months or minutes"),
        ('[archive]\nformat = "zip"', '"store" nor "jsonl"'),
        ("```toml\n[vault]\n```", "fence"),
        ("[vault]".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_slip_in_the_config_is_named(home, text, cause):
    with pytest.raises(RecoverFastError, match=cause):
        Settings.load(config=write(home / "c.toml", text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"schema_version": "1.0",\n}', "a comma follows the last one: line"),
        ('// Mine\n{"schema_version": "1.0"}', "no comments"),
        ('```json\n{"schema_version": "1.0"}\n```', "fence"),
        ("{“schema_version”: “1.0”}", "straight double quotes"),
        ('{"_done": True}', "true, false and null"),
    ],
)
def test_a_slip_in_the_annotations_is_named(home, text, cause):
    with pytest.raises(RecoverFastError, match=cause):
        read_annotations(write(home / "a.json", text), 1000, ())


@pytest.mark.parametrize("summary", ["Ask 👩\u200d🔬", "می\u200cخواهم", "Fini\u202f!"])
def test_approved_text_keeps_its_spelling(home, summary):
    document = {"schema_version": "1.0", "decisions": [DECISION | {"summary": summary}]}
    read = read_annotations(write(home / "a.json", json.dumps(document)), 1000, ())
    assert [decision.summary for decision in read.decisions.values()] == [summary]
