"""Leaked credentials, for people."""

from datetime import datetime
from itertools import groupby

from recover_fast.cli.output import Output
from recover_fast.cli.text import folder_name, local_time, plural
from recover_fast.leaks.finding import Secret, SecretsReport, Sighting

_PLACES_SHOWN = 3
_UNREAD_SHOWN = 10


def show_secrets(report: SecretsReport, out: Output) -> None:
    searched = plural(report.searched, "transcript file")
    if report.secrets:
        out.line(f"Found {plural(len(report.secrets), 'secret')} in {searched}.", color="red")
    elif report.searched:
        out.line(f"No secrets found in {searched}.", color=None if report.unread else "green")
    elif not report.unread:
        out.line("There are no transcripts to search.")
        out.next_step("See where each client keeps them", "doctor", *out.shared_options)
    for kind, secrets in groupby(report.secrets, key=lambda secret: secret.kind):
        out.heading(kind)
        for secret in secrets:
            _show_secret(secret, out)
    if report.unread:
        out.heading("Not searched to the end")
        for unread in report.unread[:_UNREAD_SHOWN]:
            out.line(f"  {unread.path}: {unread.reason}", color="yellow")
        out.more(len(report.unread) - _UNREAD_SHOWN)
    if report.secrets:
        _advise(report.secrets, out)


def _show_secret(secret: Secret, out: Output) -> None:
    name = f"  ({secret.name})" if secret.name else ""
    out.line(f"  {secret.masked}{name}  {_days(secret)}".rstrip(), color="yellow")
    places = list({_reference(each): each for each in reversed(secret.sightings)}.items())
    places.sort(key=lambda place: _day(place[1].last_seen), reverse=True)
    for reference, sighting in places[:_PLACES_SHOWN]:
        project = f"  {folder_name(sighting.cwd)}" if sighting.cwd else ""
        vault = "  (in the vault)" if sighting.in_vault else ""
        out.line(f"    {_day(sighting.last_seen)}  {reference}{project}{vault}")
    out.more(len(places) - _PLACES_SHOWN, indent=4)


def _advise(secrets: list[Secret], out: Output) -> None:
    out.line()
    out.line("Rotate each one that is real: revoke it where it was issued, and make a new one.")
    out.paragraph(
        "Deleting a transcript is not enough, since its text was sent to a model's provider."
    )
    sightings = (each for secret in secrets for each in secret.sightings if each.session_id)
    if newest := max(sightings, key=lambda each: _day(each.last_seen), default=None):
        arguments = ("show", _reference(newest), "--full", "--redact", *out.shared_options)
        out.next_step("See how one got there, with secrets masked", *arguments)


def _reference(sighting: Sighting) -> str:
    return f"{sighting.client}:{sighting.session_id}" if sighting.session_id else sighting.path


def _days(secret: Secret) -> str:
    first, last = _day(secret.first_seen), _day(secret.last_seen)
    return "" if first == last else f"first seen {first}"


def _day(time: datetime | None) -> str:
    return local_time(time).partition(" ")[0]
