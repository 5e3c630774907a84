"""Every command and its Python API, timed on every kind of home."""
