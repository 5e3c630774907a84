"""Finds the credentials that have leaked into transcripts."""
