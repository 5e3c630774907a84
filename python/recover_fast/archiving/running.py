"""Export, then prune, as one run that never asks a question."""

from collections.abc import Collection

from recover_fast.archiving import access
from recover_fast.archiving.exporting import Export
from recover_fast.archiving.gathering import Sources
from recover_fast.archiving.pruning import Prune
from recover_fast.archiving.results import Ran, Result, Usage
from recover_fast.model import Client
from recover_fast.system.settings import Settings


def run_archive(
    clients: Collection[Client] = (),
    *,
    older_than: float | None = None,
    apply: bool = False,
    settings: Settings | None = None,
) -> Ran:
    """Archive everything, whatever its age, then delete what is `older_than` days old."""
    settings = settings or Settings.load()
    cutoff = access.cutoff_for(settings.prune_days if older_than is None else older_than)
    with access.vault_beside_sources(settings, locked=apply) as vault:
        sources = Sources(settings, clients)
        export = Export(vault, sources, settings, None, apply)
        exported = export.run(export.drafts)
        tools: dict[str, Usage] = {}
        for draft in export.drafts:
            usage = tools.setdefault(draft.parcel.tool, Usage(draft.parcel.tool))
            usage.sessions += bool(draft.size)
            usage.bytes += draft.size
        planned = {o.key for o in exported.sessions if o.result is Result.DONE and not apply}
        pruned = Prune(vault, sources, cutoff, settings, planned).run(apply)
    return Ran(exported.ok and pruned.ok, list(tools.values()), exported, pruned)
