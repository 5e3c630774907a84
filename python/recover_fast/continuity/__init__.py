"""Keeps conversations with their project through moves, resumes them, and hands them on."""
