"""The vault, as far as every feature reads it. docs/formats.md describes its files."""
