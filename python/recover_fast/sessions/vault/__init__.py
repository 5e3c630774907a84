"""The vault, as far as every feature reads it. docs/archive.md describes its files."""
