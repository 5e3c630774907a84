"""Making sessions smaller without changing what resume sends or what the user sees."""

from recover_fast.mending.slimming.report import SlimmedSession, SlimReport, Weight
from recover_fast.mending.slimming.run import slim

__all__ = ["SlimReport", "SlimmedSession", "Weight", "slim"]
