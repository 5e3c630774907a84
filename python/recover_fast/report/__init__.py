"""Self-contained HTML pages: of a home, of a bundle and of a conversation."""
