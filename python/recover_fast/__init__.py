"""Get back, mend, move and keep your AI coding sessions."""
