"""The bundle format, which `build` writes and `verify` reads.

A bundle states a few findings; every other byte is a pure function of them. `verify` derives those
bytes again and compares, so a change to what this package renders, wording included, is a new
`SCHEMA_VERSION`.
"""
