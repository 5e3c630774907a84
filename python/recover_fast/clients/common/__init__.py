"""Helpers and values that several clients share. None of it is asked of a new client."""
