"""The real Claude Code and Codex, each in one throw-away home."""

import json

from tests.real_clients import model, sandbox
from tests.real_clients.requests import PROBE, Request
from tests.real_clients.sandbox import KEY, ClientError
from tests.support import write


class Client:
    def __init__(self, home, argv, env):
        self.home, self.argv, self.env = home, argv, env

    def drive(self, driver, cwd, *arguments, **details):
        argv = [*self.argv, *arguments]
        return sandbox.run(driver, argv, home=self.home, cwd=cwd, env=self.env, **details)

    def run(self, cwd, *arguments, stdin=""):
        """One headless run: its `stdout`, its `stderr` and the request `bodies`."""
        outcome = self.drive("command", cwd, *arguments, stdin=stdin)
        if outcome["code"]:
            raise ClientError(f"exit {outcome['code']}\n{outcome['stderr']}{outcome['stdout']}")
        return outcome


def probe_request(outcome):
    """The longest request that holds our prompt; the shorter ones ask for titles and the like."""
    sent = [(len(text), body) for body in outcome["bodies"] if PROBE in (text := json.dumps(body))]
    if not sent:
        raise ClientError("the prompt never reached the model")
    return Request(max(sent, key=lambda pair: pair[0])[1])


class ClaudeCode(Client):
    def __init__(self, home):
        env = {
            "ANTHROPIC_BASE_URL": model.URL,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }
        super().__init__(home, [sandbox.installed("@anthropic-ai/claude-code-linux-*/claude")], env)

    def resume(self, session_id, cwd):
        return probe_request(self.run(cwd, "--print", "--resume", session_id, stdin=PROBE))

    def picker(self, cwd):
        self.skip_onboarding(cwd)
        return self.drive("terminal", cwd, "--resume", until="esume")["screen"]

    def screen(self, session_id, cwd, until):
        self.skip_onboarding(cwd)
        return self.drive("terminal", cwd, "--resume", session_id, until=until)["screen"]

    def skip_onboarding(self, cwd):
        path = self.home / ".claude.json"
        state = json.loads(path.read_bytes()) if path.exists() else {}
        state |= {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        }
        state.setdefault("projects", {}).setdefault(str(cwd), {})["hasTrustDialogAccepted"] = True
        write(path, json.dumps(state))


class Codex(Client):
    def __init__(self, home):
        url = f"{model.URL}/v1"
        env = {"OPENAI_API_KEY": KEY, "CODEX_API_KEY": KEY, "OPENAI_BASE_URL": url}
        super().__init__(home, [sandbox.installed("@openai/codex-linux-*/vendor/*/bin/codex")], env)
        self.configure(
            f'openai_base_url="{url}"',
            f'chatgpt_base_url="{model.URL}"',
            "analytics.enabled=false",
            "feedback.enabled=false",
            "check_for_update_on_startup=false",
            "features.apps=false",
            "features.plugins=false",
            "features.daemon_auto_start=false",
        )

    def configure(self, *settings):
        """Settings in TOML, such as `model="gpt-5.5"`, for every later run."""
        for setting in settings:
            self.argv += ["-c", setting]

    def use_provider(self, name):
        """Serves the scripted model under another provider's name, and makes that the current."""
        table = f'name="{name}",base_url="{model.URL}/v1",wire_api="responses"'
        self.configure(
            f'model_provider="{name}"',
            f'model_providers.{name}={{{table},env_key="OPENAI_API_KEY"}}',
        )

    def resume(self, thread_id, cwd, *, app_server=False):
        if app_server:
            calls = [("thread/resume", {"threadId": thread_id}), turn(PROBE)]
            outcome = self.drive("app_server", cwd, "app-server", calls=calls)
            request = probe_request(outcome)
            request.shown = [each["items"] for each in outcome["results"][0]["thread"]["turns"]]
            return request
        outcome = self.run(
            cwd, "exec", "--json", "--skip-git-repo-check", "resume", thread_id, PROBE
        )
        if f'"thread_id":"{thread_id}"' not in outcome["stdout"]:
            raise ClientError(f"Codex went on in another thread:\n{outcome['stdout']}")
        return probe_request(outcome)

    def call(self, cwd, *calls):
        """The results of app-server calls, each a pair of method and parameters."""
        return self.drive("app_server", cwd, "app-server", calls=calls)["results"]

    def seed(self, cwd, prompt="An earlier native thread."):
        """Has Codex start a thread, and returns its id.

        With nothing to show, the picker scans the files, which would hide a missing index row.
        """
        (self.home / ".codex").mkdir(exist_ok=True)
        return self.call(cwd, ("thread/start", {"cwd": str(cwd)}), turn(prompt))[0]["thread"]["id"]

    def picker(self, cwd):
        self.skip_onboarding(cwd)
        return self.drive("terminal", cwd, "resume", until="Resume a previous session")["screen"]

    def screen(self, thread_id, cwd, until):
        self.skip_onboarding(cwd)
        return self.drive("terminal", cwd, "resume", thread_id, until=until)["screen"]

    def skip_onboarding(self, cwd):
        root = self.home / ".codex"
        write(root / "auth.json", json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY}))
        config = root / "config.toml"
        known = config.read_text("utf-8") if config.exists() else ""
        header = f"[projects.{json.dumps(str(cwd), ensure_ascii=False)}]"
        if header not in known:
            write(config, f'{known}\n{header}\ntrust_level = "trusted"\n')


def turn(prompt):
    """The app-server call that sends a prompt to the thread of the call before it."""
    return "turn/start", {"input": [{"type": "text", "text": prompt}]}
