"""Benchmarks: `python -m benches --help`."""
