"""Search hits, for people."""

import re

from recover_fast.cli.output import Output, printable
from recover_fast.cli.text import clip, folder_name, local_time, plural
from recover_fast.model import EventKind
from recover_fast.searching.hits import Hit, Hits

_TITLE_CELLS = 50


def show_hits(hits: Hits, limit: int, out: Output, *, kinds_chosen: bool) -> None:
    """Hits that follow one another and open the same way share a heading and a command."""
    count, last = 0, None
    for hit in hits:
        count += 1
        if (command := _opening(hit)) != last:
            if last:
                out.line()
            last = command
            title = clip(hit.title or "(untitled)", _TITLE_CELLS)
            out.line(f"{title}  ({hit.client}, {folder_name(hit.cwd)})", bold=True)
            out.command(*command, *out.shared_options)
        marks = [hit.kind, *["rewound"] * hit.rewound, *["subagent"] * hit.subagent]
        label = out.styled(f"{local_time(hit.time)} {', '.join(marks)}:".lstrip(), "bright_black")
        out.stream([f"  {label} {_highlighted(hit, out)}\n".encode()])
    if not count:
        more = " For injected text and summaries, add --kind system --kind compaction."
        out.line("No hits." + ("" if kinds_chosen else more))
    elif count == limit:
        out.line()
        out.line(f"The newest {plural(count, 'hit')}. For all, add --limit 0.")
    if hits.unread:
        missed = plural(len(hits.unread), "session")
        out.line(f"{missed} could not be searched to the end. The warnings say why.", color="red")


def _opening(hit: Hit) -> list[str]:
    command = ["show", f"{hit.client}:{hit.session_id}"]
    if hit.branch:
        command += ["--branch", str(hit.branch)]
    if hit.subagent or hit.kind not in (EventKind.USER, EventKind.ASSISTANT):
        command.append("--full")
    return command


def _highlighted(hit: Hit, out: Output) -> str:
    start, end = hit.match
    pieces = (hit.snippet[:start], hit.snippet[start:end], hit.snippet[end:])
    before, match, after = (printable(re.sub(r"\s+", " ", piece)) for piece in pieces)
    return f"{before.lstrip()}{out.styled(match, 'red', bold=True)}{after.rstrip()}"
