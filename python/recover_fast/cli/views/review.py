"""`review`: the questions, in the order in which a person is asked them."""

import textwrap
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from recover_fast.cli.output import Output
from recover_fast.cli.text import clip, local_time
from recover_fast.cli.views.asking import Stopped, ask, choose, confirm
from recover_fast.recovery.bundle.gaps import RULES
from recover_fast.recovery.bundle.terms import (
    MOST_STEPS,
    STEP_CHARS,
    ContentProject,
    DecisionStatus,
    GapCode,
)
from recover_fast.recovery.review import Continuation, MainSession, OpenDecision, Quote, Review
from recover_fast.sessions.rendering import marked_title

_OWNERS = {"t": ContentProject.THIS, "a": ContentProject.EXTERNAL, "b": ContentProject.MIXED}
_OWNER_CHOICES = {"t": "this project", "a": "another", "b": "both", "s": "skip"}
_STATUSES = {
    "f": DecisionStatus.ACTIVE,
    "i": DecisionStatus.IMPLEMENTED,
    "s": DecisionStatus.SUPERSEDED,
}
_STATUS_CHOICES = {"f": "in force", "i": "implemented", "s": "superseded"}
_VERDICTS = {"a": "accept", "e": "edit", "r": "reject"}
_WAYS_ON = {"w": "write my own", "d": "done"}
_FILES_SHOWN = 6


class Interview:
    def __init__(self, review: Review, out: Output, *, again: bool) -> None:
        self._review = review
        self._out = out
        self._again = again

    def run(self) -> None:
        review, out = self._review, self._out
        out.line(f"Each answer is saved in {review.path}")
        out.line("Quit whenever you like, and run this again to go on.")
        try:
            for part in (self._owners, self._decisions, self._continuation, self._losses):
                if part():
                    review.refresh()
        except Stopped:
            review.refresh()
        out.line()

    def _owners(self) -> bool:
        sessions = self._review.sessions
        is_unknown = [m for m in sessions if m.content_project is ContentProject.UNKNOWN]
        none_is_ours = self._review.blocked_by(GapCode.NO_OWNED_MAIN) and not is_unknown
        folders: dict[str | None, list[MainSession]] = {}
        for main in sessions if self._again or none_is_ours else is_unknown:
            folders.setdefault(main.session.cwd, []).append(main)
        if folders:
            self._out.heading("1 of 4: what each session was about")
            self._out.line("Your answer is shared as a label. No title or prompt is.")
        for folder, group in folders.items():
            while group:
                group = self._own_group(folder, group)
        return bool(folders)

    def _own_group(self, folder: str | None, group: list[MainSession]) -> list[MainSession]:
        """The sessions that are left to ask about."""
        if len(group) > 1:
            self._out.heading(f"{len(group):,} sessions in {folder or 'an unknown folder'}")
            self._list(group)
            choices = {**_OWNER_CHOICES, "o": "one at a time"}
            answer = choose("What were they all about?", choices, self._out)
            if answer in _OWNERS:
                self._review.set_owner(group, _OWNERS[answer])
            if answer != "o":
                return []
        for at, main in enumerate(group):
            self._card(main)
            rest = {"r": "all the rest"} if at < len(group) - 1 else {}
            answer = choose("What was it about?", _OWNER_CHOICES | rest, self._out)
            if answer == "r":
                return group[at:]
            if answer in _OWNERS:
                self._review.set_owner([main], _OWNERS[answer])
        return []

    def _list(self, mains: Sequence[MainSession]) -> None:
        rows = [
            (f"{number}", local_time(session.updated_at), session.client, marked_title(session))
            for number, session in enumerate((main.session for main in mains), 1)
        ]
        self._out.table((), rows, right=(0,), fit=True)

    def _card(self, main: MainSession) -> None:
        session, digest = main.session, self._review.digest(main)
        files = [path.removeprefix(f"{session.cwd}/") for path in digest.files[:_FILES_SHOWN]]
        if len(digest.files) > _FILES_SHOWN:
            files.insert(0, f"({len(digest.files):,})")
        times = dict.fromkeys(map(local_time, (session.started_at, session.updated_at)))
        rows = (
            ("Session", main.reference),
            ("Folder", session.cwd),
            ("Time", " to ".join(filter(None, times))),
            ("First prompt", digest.first_prompt),
            ("Last prompt", digest.prompts > 1 and digest.last_prompt),
            ("Files", " ".join(files)),
            ("You said", self._again and main.content_project.value),
        )
        self._out.heading(clip(marked_title(session), self._out.columns))
        self._out.table((), [(name, value) for name, value in rows if value], fit=True)

    def _decisions(self) -> bool:
        review, out = self._review, self._out
        gates = (GapCode.DECISIONS_MISSING, GapCode.DECISIONS_REJECTED)
        # Until the continuation is approved, the person may have been stopped halfway through.
        if not self._again and not any(
            map(review.blocked_by, (*gates, GapCode.CONTINUATION_UNREVIEWED))
        ):
            return False
        out.heading("2 of 4: decisions that the next agent should know")
        out.line("At least one is needed.")
        for unsettled in review.open_decisions():
            self._settle(unsettled)
        quotes = review.decision_quotes()
        quote = next(quotes, None)
        while (answer := self._offer(quote, "a decision")) != "d":
            if answer == "w":
                self._approve(ask("What was decided, and why?", out), None, None)
            elif quote:
                self._judge(answer, quote, quote.text)
                quote = next(quotes, None)
        return True

    def _settle(self, unsettled: OpenDecision) -> None:
        if unsettled.summary is None:
            self._review.reject_decision(unsettled)
            self._out.line("An entry with no text was moved to `_set_aside` in the file.")
            return
        self._quote("In your file, but unapproved or without evidence:", unsettled.summary)
        answer = choose("Is it a decision to pass on?", _VERDICTS | {"l": "leave"}, self._out)
        if answer != "l":
            self._judge(answer, unsettled, unsettled.summary)

    def _judge(self, answer: str, candidate: Quote | OpenDecision, text: str) -> None:
        if answer == "r":
            self._review.reject_decision(candidate)
        else:
            self._approve(self._edited(text, answer), candidate.source, candidate)

    def _approve(
        self, text: str, source: MainSession | None, answers: Quote | OpenDecision | None
    ) -> None:
        review, out = self._review, self._out
        if not text:
            return
        status = _STATUSES[choose("How does it stand?", _STATUS_CHOICES, out)]
        if source is None and not confirm("Do the project's files, as they are, show it?", out):
            source = self._witness()
            if source is None:
                out.line("With no evidence it cannot count, so it was not added.")
                return
        self._quote("The next agent would read:", review.shareable(text))
        if confirm("Share this?", out):
            review.add_decision(text, status, source, answers)

    def _witness(self) -> MainSession | None:
        witnesses = self._review.witnesses
        numbered = {f"{number}": main for number, main in enumerate(witnesses, 1)}
        self._list(witnesses)
        while numbered:
            answer = ask("The number of the session in which it was decided, if any:", self._out)
            if not answer or answer in numbered:
                return numbered.get(answer)
        return None

    def _continuation(self) -> bool:
        review, out = self._review, self._out
        if not self._again and not review.blocked_by(GapCode.CONTINUATION_UNREVIEWED):
            return False
        out.heading("3 of 4: what comes next")
        draft = review.continuation()
        is_approved = not review.blocked_by(GapCode.CONTINUATION_UNREVIEWED)
        answer = self._confirm_draft(draft) if is_approved else "a"
        while answer in ("a", "s"):
            draft = Continuation() if answer == "s" else draft
            self._fill_in(draft)
            answer = self._confirm_draft(draft)
        review.save_continuation(draft, approved=answer == "y")
        return True

    def _fill_in(self, draft: Continuation) -> None:
        review, out = self._review, self._out
        while not draft.objective:
            draft.objective = review.shareable(ask("What should the next agent achieve?", out))
        review.save_continuation(draft)
        quotes = review.step_quotes()
        quote = next(quotes, None)
        while len(draft.next_steps) < MOST_STEPS:
            answer = self._offer(quote, "a next step")
            if answer == "d":
                break
            answered = None if answer == "w" else quote
            text = self._edited(answered.text, answer) if answered else ask("The step:", out)
            if text and answer != "r":
                draft.next_steps.append(review.shareable(text, STEP_CHARS))
            review.save_continuation(draft, answers=answered)
            quote = next(quotes, None) if answered else quote
        while len(draft.blocked_by) < MOST_STEPS and (
            blocker := ask("Is anything in the way? Enter for nothing more.", out)
        ):
            draft.blocked_by.append(review.shareable(blocker, STEP_CHARS))
            review.save_continuation(draft)

    def _confirm_draft(self, draft: Continuation) -> str:
        shown = self._review.shown(draft)
        self._quote(
            "The next agent would read:",
            f"Objective: {shown.objective}",
            *(f"Step: {step}" for step in shown.next_steps),
            *(f"In the way: {blocker}" for blocker in shown.blocked_by),
        )
        choices = {"y": "yes", "n": "no", "a": "add to it", "s": "start over"}
        return choose("Share this?", choices, self._out)

    def _losses(self) -> bool:
        review, out = self._review, self._out
        losses = review.losses()
        if losses:
            out.heading("4 of 4: what may be lost for good")
            out.line("A gap that you accept stays listed, and no longer blocks.")
        for code, grouped in groupby(losses, attrgetter("code")):
            group, rule = list(grouped), RULES[code]
            out.heading(rule.meaning)
            out.table((), [(loss.place,) for loss in group])
            if "accepted_gaps" not in rule.remedy:
                out.line(f"It may not be permanent. {rule.remedy}")
            one_by_one = {"o": "one at a time"} if len(group) > 1 else {}
            answer = choose("Accept the loss?", {"y": "yes", "n": "no", **one_by_one}, out)
            if answer == "y":
                review.accept(group)
            for loss in group if answer == "o" else ():
                if confirm(f"Accept it for {loss.place}?", out):
                    review.accept([loss])
        return bool(losses)

    def _offer(self, quote: Quote | None, what: str) -> str:
        if quote is None:
            self._out.line()
            return choose(f"Nothing more to quote. Add {what}?", _WAYS_ON, self._out)
        session = quote.source.session
        title, time = clip(marked_title(session), 40), local_time(session.updated_at)[:10]
        self._quote(f"From a {quote.origin} in “{title}” {time}", quote.text)
        return choose(f"Is it {what} to pass on?", _VERDICTS | _WAYS_ON, self._out)

    def _edited(self, text: str, answer: str) -> str:
        return ask("Edit it:", self._out, text) if answer == "e" else text

    def _quote(self, heading: str, *texts: str) -> None:
        """Whole, and behind a bar so that none of it can pass for a question."""
        self._out.line()
        self._out.line(heading)
        for text in texts:
            for line in textwrap.wrap(text, max(self._out.columns - 5, 20), break_on_hyphens=False):
                self._out.line(f"  | {line}", color="cyan")
