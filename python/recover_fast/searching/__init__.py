"""Finds text in the conversations of every client, with no index."""
