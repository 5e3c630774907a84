"""`show --tree`."""

from recover_fast.cli.output import Output
from recover_fast.cli.text import clip, local_time
from recover_fast.cli.views.listing import row_of
from recover_fast.sessions.conversation import OpenSession
from recover_fast.sessions.redaction import redacted_name, redacted_session
from recover_fast.survey.family import Relation, family_of
from recover_fast.system.settings import Settings

_TITLE_CELLS = 60


def show_family(opened: OpenSession, settings: Settings, out: Output) -> None:
    family, branches = family_of(opened.listed, settings=settings), opened.branches()
    shown = [redacted_session(r.session) if opened.redact else r.session for r in family]
    if out.as_json:
        tree = [
            {
                "session": row_of(s),
                "relation": r.relation,
                "parent_id": redacted_name(r.parent_id) if opened.redact else r.parent_id,
                "depth": r.depth,
            }
            for r, s in zip(family, shown, strict=True)
        ]
        document = {"session": row_of(opened.session), "tree": tree, "branches": branches}
        out.document(document, compact=True)
        return
    for relative, session in zip(family, shown, strict=True):
        is_this = relative.session.id == opened.listed.id
        indent = "   " * relative.depth
        label = "" if relative.relation is Relation.ROOT else f"└─ {relative.relation} "
        title = clip(session.title or "(untitled)", _TITLE_CELLS)
        out.line(f"{indent[3:]}{label}{session.id}  {title}", bold=is_this)
        for branch in branches if is_this else ():
            text = clip(branch.text, _TITLE_CELLS)
            out.line(f"{indent}└─ branch {branch.number}  {local_time(branch.time)}  {text}")
    out.line()
    if branches:
        reference = (opened.reference, "--branch", str(branches[0].number))
        options = ["--redact"] * opened.redact + out.shared_options
        out.next_step("To read an abandoned branch", "show", *reference, *options)
    else:
        out.line("This session has no abandoned branch.")
