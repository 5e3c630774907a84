"""Tests that run the real clients, offline, against a scripted model: `make test-clients`.

The fixtures `claude` and `codex` work in the test's throw-away `home`. Put sessions there, then:

    request = claude.resume(session_id, cwd)    # Raises ClientError if the session does not resume.
    request.prompts, request.answers            # Texts, in order, without what the client injects.
    request.steps                               # Everything in order: see `requests.Step`.
    request.outline                             # The same as lines such as "user: Fix the cart."
    request.refusals                            # Shapes that the real API refuses; [] if none.
    request.body                                # The JSON itself.

    request = codex.resume(thread_id, cwd, app_server=True)   # As the IDE and desktop apps do it.
    request.shown                               # The items of each turn that the user sees.

    codex.seed(cwd)                             # A native thread and an index, as in a used home.
    claude.picker(cwd), codex.picker(cwd)       # The text of the resume picker.
    claude.screen(session_id, cwd, until="Done")    # The text of the resumed session's screen.
    codex.call(cwd, ("thread/fork", {...}))     # Any app-server calls.

`cwd` may be a real folder or a recorded one under /home/dev, which then exists for that run only.
A resume appends a turn to the session, so copy the file first if its bytes matter.

Each call is one short process tree in its own network, PID and mount namespaces: only loopback
exists, the environment is empty, the key is made up, and nothing outlives the call. Tests can
therefore run in parallel. A resume costs well under a second and a screen about two.
"""
