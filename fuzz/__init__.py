"""Fuzzing, described in docs/testing.md. The Rust targets are in rust/fuzz."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
RUST_TARGETS = ("walker", "framing", "salvage", "store")
PYTHON_TARGETS = ("readers", "shell", "annotations", "bundles", "packs")
