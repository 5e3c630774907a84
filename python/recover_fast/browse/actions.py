"""What the keys do with a session: ask, call a feature, and show what it said."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from recover_fast import migrating
from recover_fast.browse.clipboard import copy_with_program
from recover_fast.browse.dialogs import Choice, Notice, Prompt, Question, Sheet
from recover_fast.browse.jobs import checkpoint
from recover_fast.browse.listing import Mark
from recover_fast.cli.views import handing, launching
from recover_fast.cli.views.mend import show_repair
from recover_fast.cli.views.migrate import open_migration, show_migration
from recover_fast.clients.resuming import programs
from recover_fast.continuity import compacting, curating, handing_off, resuming, setting_up
from recover_fast.continuity.grouping import Placed
from recover_fast.continuity.originals import Disclosure
from recover_fast.errors import RecoverFastError
from recover_fast.mending import repairing
from recover_fast.migrating.moving import destination
from recover_fast.migrating.targets import TARGETS
from recover_fast.model import Client
from recover_fast.system.executables import find_program
from recover_fast.system.text import printable

if TYPE_CHECKING:
    from recover_fast.browse.app import Browser


class Actions:
    """Each public method is one key's."""

    def __init__(self, app: "Browser", placed: Placed) -> None:
        self._app, self._placed, self._session = app, placed, placed.session
        self._settings = app.settings
        self._reference = f"{self._session.client}:{self._session.id}"
        self._may_launch = "--home" not in app.shared_options

    async def resume(self) -> None:
        find = partial(resuming.resume_command, self._reference, settings=self._settings)
        command = await self._app.wait("Finding its folder", find)
        sheet = self._sheet()
        if Mark.DAMAGED in self._app.listing.marks(self._placed):
            sheet.warning("It is damaged, and may not resume whole. To repair it first: n, then p.")
        launching.show_command(command, sheet)
        await self._launch(f"Resume: {self._placed.title}", command, sheet)

    async def new(self) -> None:
        own = self._session.client
        clients = sorted(programs(), key=lambda client: client is not own)
        if client := await self._client("Start a new session in which client?", clients):
            command = resuming.new_session_command(client, self._root())
            launching.show_command(command, sheet := self._sheet())
            await self._launch("Start a new session", command, sheet)

    async def hand_off(self) -> None:
        own = self._session.client
        clients = sorted(programs(), key=lambda client: client is own)
        if not (client := await self._client("Hand it off to which client?", clients)):
            return
        loop = asyncio.get_running_loop()

        def consent(disclosure: Disclosure) -> bool:
            checkpoint()
            handing.show_disclosure(disclosure, sheet := self._sheet())
            question = self._app.ask(Question("Make the handoff?", sheet.text, "go ahead"))
            return bool(asyncio.run_coroutine_threadsafe(question, loop).result())

        pack = partial(
            handing_off.handoff, self._reference, consent=consent, settings=self._settings
        )
        try:
            done = await self._app.wait("Making the handoff", pack)
        except RecoverFastError as error:
            if error.code != handing_off.DECLINED:
                raise
            self._app.say("Nothing was kept.")
            return
        command = resuming.new_session_command(client, done.manifest.project_root, done.prompt)
        self._app.printed_at_exit.append(f"@{done.path}")
        handing.show_handoff(done, command, sheet := self._sheet())
        await self._launch("The handoff is ready", command, sheet)

    async def migrate(self) -> None:
        clients = [client for client in TARGETS if client is not self._session.client]
        if not (client := await self._client("Migrate it to which client?", clients)):
            return
        plan = self._sheet()
        plan.line(f"This writes the conversation as a new {client} session, in:")
        plan.line(f"  {destination(client, self._settings)}", color="cyan")
        plan.line("If that client keeps an index there, the session is added to it.")
        plan.line("The original is only read, and no session is replaced.")
        if not await self._app.ask(Question(f"Migrate: {self._placed.title}", plan.text, "do it")):
            return
        folder = self._placed.moved_to
        move = partial(
            migrating.migrate, self._session, client, cwd=folder, settings=self._settings
        )
        migration = await self._app.wait("Migrating", move, writes=True)
        self._app.action_reload()
        sheet = self._sheet()
        for warning in migration.warnings:
            sheet.warning(warning)
        show_migration(migration, sheet)
        if not (self._may_launch and _is_installed(client)):
            await self._app.ask(Notice("Migrated", sheet.text))
        elif await self._app.ask(Question("Migrated", sheet.text, f"start {client}", "stay")):
            self._app.exit(partial(open_migration, migration))

    async def repair(self) -> None:
        unhide = Mark.UNLISTED in self._app.listing.marks(self._placed)
        options = self._app.shared_options
        repair = partial(
            repairing.repair,
            self._reference,
            unhide=unhide,
            settings=self._settings,
            options=options,
        )
        report = await self._app.wait("Working out a repair", repair)
        if report.steps:
            show_repair(report, (), plan := Sheet(options, next_steps=False))
            plan.line("The original is saved first, so `recover-fast undo` can take it back.")
            if not await self._app.ask(Question("Repair it?", plan.text, "repair")):
                self._app.say("Nothing was changed.")
                return
            report = await self._app.wait("Repairing", partial(repair, apply=True), writes=True)
            self._app.action_reload()
        show_repair(report, (), sheet := self._sheet())
        await self._app.ask(Notice("Repair", sheet.text))

    async def link(self) -> None:
        explanation = Text("Give the project's folder. The session is then listed under it.")
        if folder := await self._app.ask(Prompt("Link to a project", explanation, self._app.here)):
            link = partial(curating.link_sessions, [self._reference])
            await self._curate(link, folder.strip(), f"Linked to {folder}.")

    async def hide(self) -> None:
        is_hidden = self._placed.hidden
        change = curating.unhide_sessions if is_hidden else curating.hide_sessions
        done = "No longer hidden." if is_hidden else "Hidden. To unhide it, press h again."
        await self._curate(partial(change, [self._reference]), self._root(), done)

    async def describe(self) -> None:
        root, explanation = self._root(), Text("Shown in place of its title. Empty, it is removed.")
        label = await self._app.ask(Prompt("Describe it", explanation, self._placed.label or ""))
        if label is not None:
            describe = partial(curating.describe_session, self._reference, label)
            await self._curate(describe, root, "Label saved." if label else "Label removed.")

    async def copy(self) -> None:
        find = partial(compacting.file_to_mention, self._reference, settings=self._settings)
        mention = f"@{await self._app.wait('Finding its file', find)}"
        self._app.printed_at_exit.append(mention)
        self._app.copy_to_clipboard(printable(mention))
        if await self._app.wait("Copying", partial(copy_with_program, printable(mention))):
            self._app.say(f"Copied {mention}")
            return
        sheet = self._sheet()
        sheet.line(mention, color="cyan")
        sheet.line()
        sheet.line("It was sent to the terminal's clipboard, which some terminals ignore.")
        sheet.line("If it does not paste, quit: it is then printed, for you to select.")
        if await self._app.ask(Question("Copy the @path", sheet.text, "quit and print it", "stay")):
            self._app.exit()

    def _sheet(self) -> Sheet:
        return Sheet(self._app.shared_options)

    def _root(self) -> str:
        if not os.path.isdir(root := self._placed.root):
            raise RecoverFastError(
                "project_not_a_folder",
                f"Its folder {root} is not on this machine." if root else "It names no folder.",
                "Press l to link it to the folder in which the project is now.",
            )
        return root

    async def _client(self, question: str, clients: Sequence[Client]) -> Client | None:
        clients = sorted(clients, key=lambda client: not _is_installed(client))
        names = [client + "  (not installed)" * (not _is_installed(client)) for client in clients]
        index = await self._app.ask(Choice(question, names))
        return None if index is None else clients[index]

    async def _launch(self, heading: str, command: resuming.Launch, sheet: Sheet) -> None:
        """The command is the last line on `sheet`."""
        if not self._may_launch:
            obstacle = "It is not started from here: a client uses its own home, not --home."
        elif not _is_installed(command.client):
            obstacle = f"There is no program `{command.argv[0]}` on your PATH. Install it first."
        else:
            if await self._app.ask(Question(heading, sheet.text, "quit and run it", "stay")):
                self._app.exit(partial(launching.start, command))
            return
        self._app.printed_at_exit.append(sheet.text.plain.rpartition("\n")[2])
        sheet.line()
        sheet.warning(obstacle)
        sheet.line("The command is printed when you quit.")
        await self._app.ask(Notice(heading, sheet.text))

    async def _curate(self, change: Callable[..., object], folder: str, done: str) -> None:
        """Links, labels and hiding are stored by project, so one may have to be set up first."""
        change = partial(change, folder, settings=self._settings)
        try:
            await self._app.wait("Saving", change, writes=True)
        except RecoverFastError as error:
            if error.code != "PROJECT_NOT_INITIALIZED":
                raise
            plan = self._sheet()
            plan.line(f"{error.message} Links, labels and hiding are kept by project.")
            plan.line()
            plan.line("Setting it up gives it an id: a key in its Git config or, outside Git, a")
            plan.line("small marker folder. No client's file is touched.")
            if not await self._app.ask(Question("Set the project up?", plan.text, "set it up")):
                return
            set_up = partial(setting_up.init_project, folder, settings=self._settings)
            await self._app.wait("Setting it up", set_up, writes=True)
            await self._app.wait("Saving", change, writes=True)
        await self._app.regroup(self._placed)
        self._app.say(done)


def _is_installed(client: Client) -> bool:
    return find_program(programs()[client].name) is not None
