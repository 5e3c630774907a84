"""The importers of OpenCode, Gemini CLI and Copilot CLI take our documents, which then resume."""

import json

import pytest

from recover_fast import list_sessions, migrate
from recover_fast.clients.copilot.writer import CopilotTarget
from tests.migrating.sessions import (
    CLAUDE_ID,
    assistant,
    claude_session,
    events_in,
    image,
    long_session,
    result,
    use,
    user,
)
from tests.real_clients import model, sandbox
from tests.real_clients.clients import Client, probe_request
from tests.real_clients.requests import PROBE
from tests.real_clients.sandbox import KEY
from tests.support import write

RED_SQUARE = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
SAID = (
    "/tmp is full.",
    "Looking now.",
    "du -sh cache",
    "cat gone.txt",
    "9G of cache",
    "No such file",
    "logo.png",
    "It is the cache.",
    "Is this the logo?",
    "It is indeed.",
)


def opencode(home, migration):
    options = {"baseURL": f"{model.URL}/v1", "apiKey": KEY}
    scripted = {"modalities": {"input": ["text", "image"], "output": ["text"]}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": scripted}}
    config = {"model": "mock/m", "provider": {"mock": provider}, "autoupdate": False}
    write(home / ".config/opencode/opencode.json", json.dumps(config))
    program = sandbox.installed("@opencode/cli-linux-*/bin/opencode")
    client = Client(home, [program], {"OPENCODE_DISABLE_MODELS_FETCH": "1"})
    client.run(migration.cwd, *migration.import_argv[1:])
    return client.run(migration.cwd, "run", "--standalone", *migration.resume_argv[1:], PROBE)


def gemini_cli(home, migration):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    write(home / ".gemini/settings.json", json.dumps(settings))
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": model.URL}
    client = Client(home, ["node", sandbox.installed("@google/gemini-cli/bundle/gemini.js")], env)
    return client.run(migration.cwd, *migration.resume_argv[1:], "-m", "scripted", "-p", PROBE)


def copilot(home, migration):
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{model.URL}/v1",
        "COPILOT_MODEL": "scripted",
    }
    client = Client(home, [sandbox.installed("@github/copilot-linux-*/copilot")], env)
    printed = client.run(migration.cwd, *migration.import_argv[1:])["stdout"]
    resume = CopilotTarget.resume_argv(CopilotTarget.imported_id(printed.encode()))
    return client.run(migration.cwd, *resume[1:], "-p", PROBE)


IMPORTERS = {"opencode": opencode, "gemini-cli": gemini_cli, "copilot": copilot}


def import_and_resume(home, name):
    outcome = IMPORTERS[name](home, migrate(CLAUDE_ID, name))
    return json.dumps(probe_request(outcome).body)


@pytest.mark.parametrize("name", IMPORTERS)
def test_the_conversation_reaches_the_model_in_order(home, tmp_path, name):
    claude_session(
        home,
        tmp_path,
        user("/tmp is full."),
        assistant({"type": "thinking", "thinking": "Measure it.", "signature": "s" * 80}),
        assistant(
            "Looking now.", use("a", command="du -sh cache"), use("b", command="cat gone.txt")
        ),
        result("a", "9G of cache"),
        result("b", "No such file", failed=True),
        assistant(use("c", "Read", file_path="logo.png")),
        result("c", [image(RED_SQUARE)]),
        assistant("It is the cache."),
        user([{"type": "text", "text": "Is this the logo?"}, image(RED_SQUARE)]),
        assistant("It is indeed."),
        title="Full disk",
    )
    sent = import_and_resume(home, name)
    places = [sent.index(text) for text in SAID]
    assert places == sorted(places)
    assert sent.count(RED_SQUARE) == {"opencode": 2, "gemini-cli": 1, "copilot": 0}[name]
    [session] = [s for s in list_sessions() if s.client == name]
    assert (session.title, session.cwd) == ("Full disk", str(tmp_path))
    assert [e.failed for e in events_in(session, "tool_result")] == [False, True, False]
    thoughts = [event.text.strip() for event in events_in(session, "thought")]
    assert thoughts == ([] if name == "copilot" else ["Measure it."])
    keeps_times = f"{events_in(session)[0].time:%F %T}" == "2027-01-01 10:00:00"
    assert keeps_times == (name != "copilot")


@pytest.mark.parametrize("name", IMPORTERS)
def test_an_oversized_history_resumes_from_its_end(home, tmp_path, name):
    long_session(home, tmp_path, turns=30)
    sent = import_and_resume(home, name)
    assert "Moved here by recover-fast" in sent
    assert "Answer 29." in sent
    assert "Answer 15." not in sent
