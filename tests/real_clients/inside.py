"""The first process of a sandbox: reads a job on stdin, drives a client, prints the outcome."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.real_clients import model

RECORDED_HOME = Path("/home/dev")
PATIENCE = 60
QUIET_SECONDS = 1.0  # A screen that stays the same for this long is fully drawn.


def make_recorded_folder(cwd, scratch):
    """Makes a folder under /home/dev exist, in this mount namespace alone."""
    others = scratch / "homes"
    others.mkdir()
    subprocess.run(["mount", "--rbind", "/home", others], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/home"], check=True)
    for other in others.iterdir():  # The checkout may be in one of them.
        if other.is_dir() and other.name != RECORDED_HOME.name:
            Path("/home", other.name).mkdir()
            subprocess.run(["mount", "--rbind", other, f"/home/{other.name}"], check=True)
    cwd.mkdir(parents=True)


def command(job):
    done = subprocess.run(
        job["argv"],
        cwd=job["cwd"],
        env=job["env"],
        input=job["stdin"],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    return {"code": done.returncode, "stdout": done.stdout, "stderr": done.stderr}


def app_server(job):
    """Makes each call in turn. A turn runs to its end, in the thread of the call before it."""
    server = subprocess.Popen(
        job["argv"],
        cwd=job["cwd"],
        env=job["env"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
    )
    messages = map(json.loads, server.stdout)

    def send(**message):
        print(json.dumps(message), file=server.stdin, flush=True)

    def call(method, params):
        send(id=method, method=method, params=params)
        return next(m for m in messages if m.get("id") == method and "method" not in m)

    client = {"name": "recover-fast-tests", "version": "1"}
    call("initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}})
    send(method="initialized")
    results = []
    for method, params in job["calls"]:
        if method == "turn/start" and "threadId" not in params:
            params["threadId"] = results[-1]["thread"]["id"]
        answer = call(method, params)
        if "error" in answer:
            return {"error": f"{method}: {answer['error'].get('message')}"}
        if method == "turn/start":
            ending = next(m for m in messages if m.get("method") == "turn/completed")
            results.append(ending["params"])
        else:
            results.append(answer["result"])
    server.stdin.close()
    server.wait(PATIENCE)
    return {"results": results}


def terminal(job):
    """The screen, once it has shown `until` and come to rest."""

    def tmux(*arguments):
        argv = ["tmux", "-u", "-f", os.devnull, "-S", "tmux.sock", *arguments]
        return subprocess.run(argv, cwd=job["scratch"], capture_output=True, check=True).stdout

    variables = [f"{name}={value}" for name, value in job["env"].items()]
    client = shlex.join(["env", "-i", *variables, *job["argv"]])
    tmux("new-session", "-d", "-x", "180", "-y", "250", "-c", job["cwd"], f"{client}; sleep 600")
    screen, started, changed = "", time.monotonic(), time.monotonic()
    while time.monotonic() - started < PATIENCE:
        time.sleep(0.15)
        lines = tmux("capture-pane", "-p", "-S", "-").decode().splitlines()
        latest = "\n".join(line.rstrip() for line in lines if line.strip())
        if latest != screen:
            screen, changed = latest, time.monotonic()
        ready = job["until"] in screen and "Loading" not in screen
        if ready and time.monotonic() - changed > QUIET_SECONDS:
            return {"screen": screen}
    return {"error": f"the screen never came to rest on {job['until']!r}:\n{screen}"}


def main():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network has more than loopback, so no client may run in it.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    job = json.load(sys.stdin)
    cwd = Path(job["cwd"])
    if cwd.is_relative_to(RECORDED_HOME) and not cwd.exists():
        make_recorded_folder(cwd, Path(job["scratch"]))
    bodies = model.serve()
    driver = {"command": command, "app_server": app_server, "terminal": terminal}[job["driver"]]
    json.dump({**driver(job), "bodies": bodies}, sys.stdout)


if __name__ == "__main__":
    main()
