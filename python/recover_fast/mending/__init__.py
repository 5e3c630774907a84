"""Checking, repairing and slimming sessions in place."""
