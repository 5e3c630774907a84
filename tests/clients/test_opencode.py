"""What is particular to OpenCode. The contract suite covers the rest."""

import json
import shutil

import pytest

import recover_fast
from recover_fast import Settings
from recover_fast.model import EventKind, Status
from recover_fast.system import odometer
from tests.clients.cases import Fixture
from tests.clients.cases.opencode import DATA, upgraded
from tests.clients.databases import SECRET, build, editing, wreck_page_holding
from tests.clients.listed import Listed
from tests.support import copy_sample, needs_samples, write

ALL = {"ses_both", "ses_undone", "ses_rows"}


def set_tool_state(path, **state):
    part = {"type": "tool", "tool": "bash", "callID": "c", "state": {"status": "completed"} | state}
    with editing(path) as database:
        database.execute("UPDATE part SET data = ? WHERE id = 'prt_07'", [json.dumps(part)])


@pytest.mark.parametrize(
    ("variable", "value", "place"),
    [
        ("XDG_DATA_HOME", "~/data", "data/opencode/opencode.db"),
        ("OPENCODE_DB", "~/elsewhere/chats.sqlite", "elsewhere/chats.sqlite"),
        ("OPENCODE_DB", "relative", f"{DATA}/relative"),
        ("OPENCODE_DB", ":memory:", f"{DATA}/opencode-beta.db"),
    ],
)
def test_variables_and_channels_move_the_database(variable, value, place, home, monkeypatch):
    build(home / place, "opencode/schema.sql", "opencode/upgraded.sql")
    monkeypatch.setenv(variable, value)
    assert Listed().sessions.keys() == ALL


def test_a_session_continued_in_both_versions_keeps_both_endings(home):
    with editing(upgraded(home)) as database:
        database.execute(
            "INSERT INTO session_message VALUES"
            """ ('msg_new', 'ses_both', 'user', 12, 1780000020000, '{"text":"Make it blink."}')"""
        )
    prompts = Listed().texts("ses_both", EventKind.USER)
    assert prompts == ["Add a timer.", "Make it ring.", "Make it blink."]


@pytest.mark.parametrize("change", ["id = id || '2'", "id = id || '2', time_created = seq"])
def test_a_copy_under_other_ids_is_not_shown_twice(change, home):
    with editing(upgraded(home)) as database:
        database.execute(f"UPDATE session_message SET {change}")
    assert Listed().texts("ses_both", EventKind.USER) == ["Add a timer.", "Make it ring."]


@pytest.mark.parametrize(("updated", "read"), [(1750000002000, ".db"), (1750000001000, ".json")])
def test_the_database_wins_over_the_tree_unless_it_is_older(updated, read, home):
    Fixture("opencode/early", DATA)(home)
    with editing(upgraded(home)) as database:
        database.execute(
            "INSERT INTO session (id, time_updated) VALUES ('ses_early', ?)", [updated]
        )
        database.execute("""INSERT INTO message VALUES ('m', 'ses_early', 1, '{"role":"user"}')""")
    assert Listed().sessions["ses_early"].path.endswith(read)


def test_an_undo_can_start_inside_a_message(home):
    with editing(upgraded(home)) as database:
        revert = '{"messageID":"msg_u2","partID":"prt_u4"}'
        database.execute("UPDATE session SET revert = ? WHERE id = 'ses_undone'", [revert])
        part = '{"type":"text","text":"And paid."}'
        database.execute("INSERT INTO part VALUES ('prt_u4', 'msg_u2', 'ses_undone', ?)", [part])
    assert Listed().texts("ses_undone") == ["Order rye.", "Ordered."]


def test_injected_text_is_not_a_prompt(home):
    upgraded(home)
    listed = Listed()
    assert listed.texts("ses_both", EventKind.SYSTEM) == ["Contents of bell.py"]
    assert listed.texts("ses_rows", EventKind.SYSTEM) == ["The job has ended."]


def test_messages_outlive_their_sessions_row(home):
    with editing(upgraded(home)) as database:
        database.execute("DELETE FROM session")
    assert Listed().sessions["ses_undone"].title == "Order rye."


@pytest.mark.parametrize(
    ("recorded", "shown"),
    [
        ("/home/other/.local/share/opencode/tool-output/tool_1", "whole"),
        ("C:\\Users\\other\\.local\\share\\opencode\\tool-output\\tool_1", "whole"),
        ("/x/tool-output/expired", "cut"),
        ("/x/tool-output/../auth.json", "cut"),
        ("/x/tool-output/link", "cut"),
        ("/x/shell/auth.json", "cut"),
    ],
)
def test_saved_output_is_read_from_its_own_folder_only(recorded, shown, home):
    set_tool_state(upgraded(home), output="cut", metadata={"outputPath": recorded})
    write(home / DATA / "tool-output/tool_1", "whole")
    (home / DATA / "tool-output/link").symlink_to(write(home / DATA / "auth.json", SECRET))
    (home / DATA / "shell").symlink_to(home / DATA)
    assert Listed().texts("ses_both", EventKind.TOOL_RESULT) == [shown]


def test_a_call_that_never_ended_has_no_result(home):
    set_tool_state(upgraded(home), status="running", input={"command": "sleep 9 \ud83d"})
    assert Listed().events("ses_both")[-1].arguments == {"command": "sleep 9 \ufffd"}


def test_unknown_types_are_counted(home):
    with editing(upgraded(home)) as database:
        database.execute("UPDATE session_message SET type = 'novel' WHERE id = 'msg_r4'")
        database.execute("UPDATE session_part SET type = 'sketch' WHERE ordinal = 0")
    opened = Listed().open("ses_rows")
    list(opened.events())
    assert opened.unknown_records == {"novel": 1, "sketch": 1}


def test_a_damaged_row_costs_only_itself_and_is_kept_in_raw(home):
    path = upgraded(home)
    with editing(path) as database:
        database.execute("""UPDATE part SET data = '{"type":"te' WHERE id = 'prt_u2'""")
    listed = Listed()
    assert listed.warnings == [f"{path}: damaged; whole records are kept"]
    assert listed.texts("ses_undone") == ["Order rye."]
    assert '{"type":"te' in [line["row"].get("data") for line in listed.raw("ses_undone")]


def test_a_corrupt_page_costs_only_its_rows(home):
    path = upgraded(home)
    with editing(path) as database:
        for n in range(10, 40):  # Each fills most of a page.
            part = json.dumps({"type": "text", "text": f"turn {n} " + "x" * 3000})
            message = (f"m{n}", n, '{"role":"user"}')
            database.execute("INSERT INTO message VALUES (?, 'ses_long', ?, ?)", message)
            database.execute("INSERT INTO part VALUES (?, ?, 'ses_long', ?)", (n, f"m{n}", part))
    wreck_page_holding(path, "turn 20 ")
    turns = [int(text.split()[1]) for text in Listed().texts("ses_long")]
    assert turns == [n for n in range(10, 40) if n != 20]
    for scanned in (recover_fast.scan(), recover_fast.scan(path)):
        statuses = {file.session_id: file.status for file in scanned.files}
        assert statuses == dict.fromkeys(ALL, Status.OK) | {"ses_long": Status.READ_ERROR}


def test_finding_a_session_by_id_reads_no_other(home):
    upgraded(home)
    for session in Listed().sessions.values():
        before = odometer.total()
        recover_fast.open_session(session.id, settings=Settings.load(cache=False))
        assert odometer.total() - before == session.bytes


def test_a_broken_database_beside_a_good_one_keeps_its_client(home):
    broken = write(upgraded(home).with_name("opencode-dev.db"), SECRET * 100)
    failed = [file for file in recover_fast.scan(home).files if file.status is not Status.OK]
    assert [(file.path, file.client) for file in failed] == [(str(broken), "opencode")]
    assert Listed().sessions.keys() == ALL


@needs_samples
@pytest.mark.parametrize("version", ["2.2.5", "1.19.5", "1.1.65"])
def test_real_results_have_whole_outputs_and_diffs(version, home):
    copy_sample(f"corpus/opencode/{version}", home / DATA)
    listed = Listed()
    (cart,) = (s for s in listed.sessions.values() if s.title == "Cart quantities")
    results = listed.events(cart.id, EventKind.TOOL_RESULT)
    assert cart.transcripts[0].tool_calls == len(results)
    assert "+    return sum(i['price'] * i['qty']" in str(results[3].details)
    assert results[5].text.split() == [str(n) for n in range(1, 2501)]
    shutil.rmtree(home / DATA / ("shell" if version == "2.2.5" else "tool-output"))
    assert "output saved to" in listed.texts(cart.id, EventKind.TOOL_RESULT)[5]


@needs_samples
def test_a_real_image_and_a_real_error_come_once(home):
    copy_sample("corpus/opencode/2.2.5", home / DATA)
    events = Listed().events("ses_d2a6da21fffeePwS0mkPY7xVQ7")
    assert [image.media_type for event in events for image in event.images] == ["image/png"]
    assert [e.text for e in events if e.kind is EventKind.SYSTEM] == ["The request was refused."]
