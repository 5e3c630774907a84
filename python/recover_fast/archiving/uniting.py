"""A restore reads several vaults as the commands that read sessions do."""

from recover_fast.sessions.vault.united import United

__all__ = ["United"]
