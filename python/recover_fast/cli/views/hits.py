"""Search hits, for people."""

import re

from recover_fast.cli.output import Output, printable
from recover_fast.cli.text import clip, folder_name, local_time, plural, width
from recover_fast.model import EventKind
from recover_fast.searching.hits import Hit, Hits

_TITLE_CELLS = 50
_LEAST_CONTEXT_CELLS = 20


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
        label = f"{local_time(hit.time)} {', '.join(marks)}:".lstrip()
        snippet = _highlighted(hit, out.columns - len(label) - 3, out)
        out.stream([f"  {out.styled(label, 'bright_black')} {snippet}\n".encode()])
    if not count:
        more = " For injected text and summaries, add --kind system --kind compaction."
        out.paragraph("No hits." + ("" if kinds_chosen else more))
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


def _highlighted(hit: Hit, cells: int, out: Output) -> str:
    """On a terminal, the text around the match is cut so that it takes one line."""
    start, end = hit.match
    pieces = (hit.snippet[:start], hit.snippet[start:end], hit.snippet[end:])
    before, match, after = (printable(re.sub(r"\s+", " ", piece)) for piece in pieces)
    spare = max(cells - width(match), _LEAST_CONTEXT_CELLS)
    if out.is_terminal and width(before) + width(after) > spare:
        before = _cut(before[::-1], max(spare // 2, spare - width(after)))[::-1]
        after = _cut(after, spare - width(before))
    return f"{before.lstrip()}{out.styled(match, 'red', bold=True)}{after.rstrip()}"


def _cut(text: str, cells: int) -> str:
    """Unlike `clip`, keeps the space that parts it from the match."""
    space = " " * text.startswith(" ")
    return text if width(text) <= cells else space + clip(text, cells - len(space))
